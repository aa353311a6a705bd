---
# Each task gets its step of the plan whole, so a new option needs no change here.
- name: Carry out the plan
  when: not ansible_check_mode
  module_defaults:
    group/slipway.cloud.all: >-
      {{ lookup('slipway.cloud.cluster_file', 'connection') | combine({'approved_plan': provision_plan.binding_plan}) }}
  block:
    - name: Create the network
      slipway.cloud.network:
        # The step also lists pod_cidrs, which only the firewalls and the groups use.
        step: "{{ provision_plan.steps.network | slipway.cloud.without_options(['pod_cidrs']) }}"
      when: "'network' in provision_plan.steps"
      register: provision_network

    - name: Start the API's load balancer
      slipway.cloud.load_balancer:
        wait: false
        step: "{{ provision_plan.steps.start_load_balancer }}"
      when: "'start_load_balancer' in provision_plan.steps"
      register: provision_started_balancer

    - name: Start the other load balancers
      slipway.cloud.load_balancer:
        wait: false
        # The plan's result leaves out certificates and private keys, so they come from the cluster file.
        step: >-
          {{ provision_plan.steps.start_load_balancers[provision_entry]
             | slipway.cloud.with_certificates(provision_file) }}
      loop: "{{ provision_plan.steps.start_load_balancers | default({}) | list }}"
      loop_control:
        loop_var: provision_entry
      register: provision_started_entries

    - name: Create the firewalls
      slipway.cloud.firewall:
        step: "{{ provision_plan.steps.firewall }}"
      when: "'firewall' in provision_plan.steps"
      register: provision_firewall

    - name: Record whether the cluster is protected
      slipway.cloud.cluster_protection:
        step: "{{ provision_plan.steps.cluster_protection }}"
      when: "'cluster_protection' in provision_plan.steps"
      register: provision_protection

    - name: Take servers out of the control plane
      ansible.builtin.include_tasks: leave.yml
      when: provision_plan.kubernetes.leaving | default([]) | length > 0

    - name: Create, repair and scale the groups
      slipway.cloud.instance_group:
        # These come from the cluster file, because the plan's result leaves out user data and the kubeconfig.
        groups: "{{ provision_file.slipway_groups }}"
        kubeconfig: "{{ provision_file.slipway_kubeconfig | default(none) }}"
        step: "{{ provision_plan.steps.instance_group | slipway.cloud.without_options(['groups']) }}"
      when: "'instance_group' in provision_plan.steps"
      register: provision_groups

    - name: Delete the NAT gateway that no server needs any more
      slipway.cloud.network:
        step: "{{ provision_plan.steps.prune_network | slipway.cloud.without_options(['pod_cidrs']) }}"
      when: "'prune_network' in provision_plan.steps"
      register: provision_pruned_network

    - name: Attach and release the floating IPs
      slipway.cloud.floating_ip:
        step: "{{ provision_plan.steps.floating_ips[provision_floating_ip] }}"
      loop: "{{ provision_plan.steps.floating_ips | default({}) | list }}"
      loop_control:
        loop_var: provision_floating_ip
      register: provision_floating_ips

    - name: Finish the other load balancers
      ansible.builtin.include_tasks: load_balancers.yml
      when: provision_finishes_entries

    - name: Adjust the firewalls to the new members
      slipway.cloud.firewall:
        step: "{{ provision_plan.steps.adjust_firewall }}"
      when: "'adjust_firewall' in provision_plan.steps"
      register: provision_adjusted_firewall

    - name: Put the control plane behind the API address
      slipway.cloud.load_balancer:
        step: "{{ provision_plan.steps.load_balancer }}"
      when: "'load_balancer' in provision_plan.steps"
      register: provision_balancer

    - name: Point the API's DNS name at its address
      slipway.cloud.dns_record:
        step: "{{ provision_plan.steps.dns_record }}"
      when: "'dns_record' in provision_plan.steps"
      register: provision_dns
