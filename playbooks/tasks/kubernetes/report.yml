---
# These tasks run on the cluster host.
- name: Report
  vars:
    install_primary: "{{ hostvars[kubernetes_plan.primary] | default({}) }}"
    install_writes_kubeconfig: "{{ install_primary.kubeconfig_result.changed | default(ansible_check_mode and kubernetes_plan.is_new) }}"
    install_node_changes: "{{ install_primary.kubernetes_nodes_result.lines | default([]) }}"
    install_has_changes: >-
      {{ kubernetes_plan.has_changes or install_writes_kubeconfig or install_node_changes is truthy
         or install_primary.kubernetes_addons_result.changed | default(false) }}
    # In check mode, a server that the run would create is not a host of the play.
    install_failed: >-
      {{ kubernetes_plan.hosts | reject('in', ansible_play_hosts)
         | select('in', ansible_play_hosts_all if ansible_check_mode else kubernetes_plan.hosts) }}
  block:
    - name: Show the plan of the installation
      slipway.cloud.show:
        lines: >-
          {{ (install_lines if kubernetes_plan.hosts | select('in', ansible_play_hosts_all) is any else [])
             + provision_plan | slipway.cloud.next_steps(inventory_hostname, has_more_changes=install_has_changes) }}
      vars:
        # If no server exists yet, the plan for the cloud has already listed all this.
        install_lines: >-
          {{ kubernetes_plan.lines + install_node_changes
             + (['+ Write the kubeconfig ' ~ kubernetes_plan.kubeconfig.file ~ '.'] if install_writes_kubeconfig else []) }}
      when: ansible_check_mode

    - name: Show the cluster and the next steps
      slipway.cloud.show:
        lines: >-
          {{ (install_cluster.summary + provision_plan | slipway.cloud.next_steps(inventory_hostname, outcome=install_cluster)
              + [''] if install_cluster.plan or not install_has_changes else [])
             + ([] if install_failed else kubernetes_plan.summary) }}
      when: not ansible_check_mode

    - name: Name the servers that have failed
      ansible.builtin.fail:
        msg: >-
          Cluster {{ kubernetes_plan.cluster.cluster }}: the run has failed on {{ install_failed | join(', ') }}.
          The errors above name the step and the cause. Correct it, and run the playbook again.
      when: install_failed is truthy

    # This comes last, because an artifact says that the cluster has succeeded.
    - name: Publish the result
      ansible.builtin.import_role:
        name: slipway.cloud.artifacts
      vars:
        artifacts_action: provision
        artifacts_result: >-
          {{ provision_plan if ansible_check_mode
             else install_cluster | combine({'summary': install_cluster.summary + kubernetes_plan.summary}) }}
