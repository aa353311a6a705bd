---
- name: Destroy the infrastructure of a Kubernetes cluster, with its slow parts side by side
  hosts: localhost
  gather_facts: false
  vars_files: [vars.yml]
  module_defaults:
    group/openstack.cloud.openstack:
      cloud: "{{ cloud }}"
  tasks:
    - name: Delete the servers, so that the cluster makes no more load balancers
      openstack.cloud.server:
        name: "{{ item.name }}"
        state: absent
      loop: "{{ nodes }}"
      loop_control:
        label: "{{ item.name }}"
      async: 600
      poll: 0
      register: server_jobs

    - name: List the load balancers
      openstack.cloud.resources:
        cloud: "{{ cloud }}"
        service: load_balancer
        type: load_balancer
      register: balancers

    - name: Delete the load balancers of the API and of Services, with their floating IPs
      openstack.cloud.loadbalancer:
        name: "{{ item.id }}"
        state: absent
        delete_floating_ip: true
        timeout: 600
      loop: "{{ balancers.resources | selectattr('name', 'match', pattern) }}"
      loop_control:
        label: "{{ item.name }}"
      vars:
        pattern: "{{ cluster | regex_escape }}-api$|kube_service_{{ cluster | regex_escape }}_"
      async: 600
      poll: 0
      register: balancer_jobs

    - name: Wait for the deletions
      ansible.builtin.async_status:
        jid: "{{ item.ansible_job_id }}"
      loop: "{{ server_jobs.results + balancer_jobs.results }}"
      loop_control:
        label: "{{ item.ansible_job_id }}"
      register: deletion
      until: deletion.finished
      retries: 600
      delay: 1

    - name: Delete the key pair
      openstack.cloud.keypair:
        name: "{{ cluster }}"
        state: absent

    - name: Delete the security group
      openstack.cloud.security_group:
        name: "{{ cluster }}"
        state: absent

    - name: Delete the router
      openstack.cloud.router:
        name: "{{ cluster }}"
        state: absent

    - name: Delete the subnet
      openstack.cloud.subnet:
        name: "{{ cluster }}"
        state: absent

    - name: Delete the network
      openstack.cloud.network:
        name: "{{ cluster }}"
        state: absent
