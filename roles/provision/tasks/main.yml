---
- name: Check the cluster file and plan
  slipway.cloud.cluster_plan:
    cluster_file: "{{ provision_file }}"
    goal: provision
  register: provision_plan

- name: Show the plan
  ansible.builtin.debug:
    msg: "{{ provision_plan.lines }}"
  when: ansible_check_mode and not ansible_diff_mode

- name: Carry out the plan
  when: not ansible_check_mode
  module_defaults:
    group/slipway.cloud.all: >-
      {{ lookup('slipway.cloud.cluster_file', 'connection') | combine({'approved_plan': provision_plan.binding_plan}) }}
  block:
    - name: Create the network
      slipway.cloud.network:
        cidr: "{{ provision_plan.steps.network.cidr }}"
        external: "{{ provision_plan.steps.network.external }}"
        dns_servers: "{{ provision_plan.steps.network.dns_servers }}"
        mtu: "{{ provision_plan.steps.network.mtu }}"
        existing: "{{ provision_plan.steps.network.existing }}"
        subnet: "{{ provision_plan.steps.network.subnet }}"
        router: "{{ provision_plan.steps.network.router }}"
      when: "'network' in provision_plan.steps"
      register: provision_network

    - name: Start the API's load balancer
      slipway.cloud.load_balancer:
        name: "{{ provision_plan.steps.start_load_balancer.name }}"
        network: "{{ provision_plan.steps.start_load_balancer.network }}"
        subnet: "{{ provision_plan.steps.start_load_balancer.subnet }}"
        public: "{{ provision_plan.steps.start_load_balancer.public }}"
        address: "{{ provision_plan.steps.start_load_balancer.address }}"
        size: "{{ provision_plan.steps.start_load_balancer.size }}"
        driver: "{{ provision_plan.steps.start_load_balancer.driver }}"
        zone: "{{ provision_plan.steps.start_load_balancer.zone }}"
        admit_cluster: "{{ provision_plan.steps.start_load_balancer.admit_cluster }}"
        listeners: "{{ provision_plan.steps.start_load_balancer.listeners }}"
        targets: "{{ provision_plan.steps.start_load_balancer.targets }}"
        wait: false
      when: "'start_load_balancer' in provision_plan.steps"
      register: provision_started_balancer

    - name: Create the firewalls
      slipway.cloud.firewall:
        network: "{{ provision_plan.steps.firewall.network }}"
        subnet: "{{ provision_plan.steps.firewall.subnet }}"
        ssh_allowed_cidrs: "{{ provision_plan.steps.firewall.ssh_allowed_cidrs }}"
        pod_cidrs: "{{ provision_plan.steps.firewall.pod_cidrs }}"
        api: "{{ provision_plan.steps.firewall.api }}"
        groups: "{{ provision_plan.steps.firewall.groups }}"
      when: "'firewall' in provision_plan.steps"
      register: provision_firewall

    - name: Record whether the cluster is protected
      slipway.cloud.cluster_protection:
        protected: "{{ provision_plan.steps.cluster_protection.protected }}"
      when: "'cluster_protection' in provision_plan.steps"
      register: provision_protection

    - name: Create, repair and scale the groups
      slipway.cloud.instance_group:
        # From the file, since user data and the kubeconfig are kept out of results.
        groups: "{{ provision_file.slipway_groups }}"
        kubeconfig: "{{ provision_file.slipway_kubeconfig | default(none) }}"
        kube_context: "{{ provision_plan.steps.instance_group.kube_context }}"
        drain_timeout: "{{ provision_plan.steps.instance_group.drain_timeout }}"
        reset_omitted: "{{ provision_plan.steps.instance_group.reset_omitted }}"
        prune: "{{ provision_plan.steps.instance_group.prune }}"
        shrink_control_plane: "{{ provision_plan.steps.instance_group.shrink_control_plane }}"
        ssh_public_key: "{{ provision_plan.steps.instance_group.ssh_public_key }}"
        ssh_user: "{{ provision_plan.steps.instance_group.ssh_user }}"
        network: "{{ provision_plan.steps.instance_group.network }}"
        subnet: "{{ provision_plan.steps.instance_group.subnet }}"
        pod_cidrs: "{{ provision_plan.steps.instance_group.pod_cidrs }}"
        api: "{{ provision_plan.steps.instance_group.api }}"
      when: "'instance_group' in provision_plan.steps"
      register: provision_groups

    - name: Adjust the firewalls to the new members
      slipway.cloud.firewall:
        network: "{{ provision_plan.steps.adjust_firewall.network }}"
        subnet: "{{ provision_plan.steps.adjust_firewall.subnet }}"
        ssh_allowed_cidrs: "{{ provision_plan.steps.adjust_firewall.ssh_allowed_cidrs }}"
        pod_cidrs: "{{ provision_plan.steps.adjust_firewall.pod_cidrs }}"
        api: "{{ provision_plan.steps.adjust_firewall.api }}"
        groups: "{{ provision_plan.steps.adjust_firewall.groups }}"
      when: "'adjust_firewall' in provision_plan.steps"
      register: provision_adjusted_firewall

    - name: Put the control plane behind the API address
      slipway.cloud.load_balancer:
        name: "{{ provision_plan.steps.load_balancer.name }}"
        network: "{{ provision_plan.steps.load_balancer.network }}"
        subnet: "{{ provision_plan.steps.load_balancer.subnet }}"
        public: "{{ provision_plan.steps.load_balancer.public }}"
        address: "{{ provision_plan.steps.load_balancer.address }}"
        size: "{{ provision_plan.steps.load_balancer.size }}"
        driver: "{{ provision_plan.steps.load_balancer.driver }}"
        zone: "{{ provision_plan.steps.load_balancer.zone }}"
        admit_cluster: "{{ provision_plan.steps.load_balancer.admit_cluster }}"
        listeners: "{{ provision_plan.steps.load_balancer.listeners }}"
        targets: "{{ provision_plan.steps.load_balancer.targets }}"
      when: "'load_balancer' in provision_plan.steps"
      register: provision_balancer

    - name: Point the API's name at it
      slipway.cloud.dns_record:
        name: "{{ provision_plan.steps.dns_record.name }}"
        zone: "{{ provision_plan.steps.dns_record.zone }}"
        api: "{{ provision_plan.steps.dns_record.api }}"
      when: "'dns_record' in provision_plan.steps"
      register: provision_dns

    - name: Show the cluster
      ansible.builtin.debug:
        msg: "{{ provision_result.summary }}"

- name: Publish the result
  ansible.builtin.import_role:
    name: slipway.cloud.artifacts
  vars:
    artifacts_action: provision
    artifacts_result: "{{ provision_plan if ansible_check_mode else provision_result }}"
