---
- name: Create the infrastructure of a Kubernetes cluster, with its slow parts side by side
  hosts: localhost
  gather_facts: false
  vars_files: [vars.yml]
  module_defaults:
    group/openstack.cloud.openstack:
      cloud: "{{ cloud }}"
  tasks:
    - name: Create the network
      openstack.cloud.network:
        name: "{{ cluster }}"

    - name: Create the subnet
      openstack.cloud.subnet:
        name: "{{ cluster }}"
        network: "{{ cluster }}"
        cidr: "{{ node_cidr }}"
      register: subnet

    - name: Create the router
      openstack.cloud.router:
        name: "{{ cluster }}"
        network: "{{ external_network }}"
        interfaces: ["{{ cluster }}"]

    - name: Create the security group
      openstack.cloud.security_group:
        name: "{{ cluster }}"

    - name: Create the security group rules
      openstack.cloud.security_group_rule:
        security_group: "{{ cluster }}"
        protocol: "{{ item.protocol | default(omit) }}"
        port_range_min: "{{ item.port_range_min | default(omit) }}"
        port_range_max: "{{ item.port_range_max | default(omit) }}"
        remote_ip_prefix: "{{ item.remote_ip_prefix | default(omit) }}"
        remote_group: "{{ item.remote_group | default(omit) }}"
      loop: "{{ rules }}"

    - name: Upload the key pair
      openstack.cloud.keypair:
        name: "{{ cluster }}"
        public_key: "{{ lookup('ansible.builtin.file', ssh_public_key_file) }}"

    - name: Create the servers
      openstack.cloud.server:
        name: "{{ item.name }}"
        image: "{{ image }}"
        flavor: "{{ item.flavor }}"
        key_name: "{{ cluster }}"
        network: "{{ cluster }}"
        security_groups: ["{{ cluster }}"]
        auto_ip: false
        metadata:
          cluster: "{{ cluster }}"
          role: "{{ item.role }}"
      loop: "{{ nodes }}"
      loop_control:
        label: "{{ item.name }}"
      async: 600
      poll: 0
      register: server_jobs

    - name: Create the API load balancer and its floating IP
      openstack.cloud.loadbalancer:
        name: "{{ cluster }}-api"
        vip_subnet: "{{ cluster }}"
        assign_floating_ip: true
        floating_ip_network: "{{ external_network }}"
        timeout: 600
      register: api

    - name: Create the listener
      openstack.cloud.lb_listener:
        name: "{{ cluster }}-api"
        load_balancer: "{{ cluster }}-api"
        protocol: TCP
        protocol_port: 6443

    - name: Create the pool
      openstack.cloud.lb_pool:
        name: "{{ cluster }}-api"
        listener: "{{ cluster }}-api"
        protocol: TCP

    - name: Create the health monitor
      openstack.cloud.lb_health_monitor:
        name: "{{ cluster }}-api"
        pool: "{{ cluster }}-api"
        type: TCP
        delay: 5
        health_monitor_timeout: 3
        max_retries: 3

    - name: Wait for the servers
      ansible.builtin.async_status:
        jid: "{{ item.ansible_job_id }}"
      loop: "{{ server_jobs.results }}"
      loop_control:
        label: "{{ item.ansible_job_id }}"
      register: servers
      until: servers.finished
      retries: 600
      delay: 1

    - name: Add the control plane to the pool
      openstack.cloud.lb_member:
        name: "{{ item.server.name }}"
        pool: "{{ cluster }}-api"
        address: "{{ item.server.addresses[cluster][0].addr }}"
        protocol_port: 6443
        subnet_id: "{{ subnet.id }}"
      loop: "{{ servers.results | selectattr('item.item.role', 'eq', 'control-plane') }}"
      loop_control:
        label: "{{ item.server.name }}"

    - name: Show the API endpoint
      ansible.builtin.debug:
        msg: "{{ api.floating_ip.floating_ip_address }}:6443"
