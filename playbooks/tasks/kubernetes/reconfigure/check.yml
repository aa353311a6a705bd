---
- name: Check the changes of running nodes
  vars:
    install_checked: >-
      {{ install_plan.reconfigure.nodes | rejectattr('is_new') | selectattr('host', 'in', ansible_play_hosts) }}
    install_checked_hosts: "{{ install_checked | map(attribute='host') }}"
  block:
    - name: Validate the settings, and find out what has to restart
      slipway.cloud.node_configuration:
        step: check
        request: >-
          {{ install_checked | selectattr('host', '==', inventory_hostname) | first
             | slipway.cloud.node_request(install_settings) }}
      when: inventory_hostname in install_checked_hosts
      register: kubernetes_node_check
      failed_when: false  # the cluster host reports each reason once

    - name: Collect what the nodes have found
      ansible.builtin.set_fact:
        kubernetes_checked_changes: >-
          {{ install_plan.reconfigure.nodes | slipway.cloud.checked_changes(dict(
               install_checked_hosts | zip(install_checked_hosts | map('extract', hostvars, 'kubernetes_node_check')))) }}
      when: not install_is_node

    - name: Refuse settings that cannot be applied
      ansible.builtin.fail:
        msg: "{{ kubernetes_checked_changes.refusal }}"
      when: not install_is_node and kubernetes_checked_changes.refusal is truthy

    - name: Show what will restart
      slipway.cloud.show:
        lines: "{{ kubernetes_checked_changes.lines }}"
      when: not install_is_node and not ansible_check_mode
