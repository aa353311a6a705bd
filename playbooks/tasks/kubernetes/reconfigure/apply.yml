---
# One control-plane server runs these tasks, and delegates them to each node in turn. So a failure stops all later nodes.
- name: Change one node at a time
  block:
    - name: Change a node
      ansible.builtin.include_tasks: node.yml
      loop: "{{ install_plan.reconfigure.nodes | selectattr('host', 'in', ansible_play_hosts) }}"
      loop_control:
        loop_var: install_change
        label: "{{ install_change.name }}"

    - name: Note that all nodes are changed
      ansible.builtin.set_fact:
        kubernetes_reconfigured: {finished: true}
  rescue:
    # The kubeconfig must still be written, because its certificate may have been renewed.
    - name: Keep the failure for the end of the run
      ansible.builtin.set_fact:
        kubernetes_reconfigured:
          finished: false
          node: "{{ kubernetes_changing_node }}"
          error: "{{ ansible_failed_result.msg | default('') }}"
