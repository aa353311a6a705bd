---
# These tasks run on the cluster host.
- name: Report
  vars:
    install_primary: "{{ hostvars[kubernetes_plan.primary] | default({}) }}"
    install_report: >-
      {{ kubernetes_plan | slipway.cloud.installation_report(
           ansible_play_hosts_all, ansible_play_hosts, ansible_check_mode,
           kubeconfig=install_primary.kubeconfig_result | default(none),
           nodes=install_primary.kubernetes_nodes_result | default(none),
           addons=install_primary.kubernetes_addons_result | default(none),
           checked=kubernetes_checked_changes | default(none),
           reconfigured=install_primary.kubernetes_reconfigured | default(none)) }}
  block:
    - name: Show the plan of the installation
      slipway.cloud.show:
        lines: >-
          {{ install_report.lines
             + provision_plan | slipway.cloud.next_steps(inventory_hostname, has_more_changes=install_report.has_changes) }}
      when: ansible_check_mode

    - name: Show the cluster and the next steps
      slipway.cloud.show:
        # The cloud's summary is left out if it would say "nothing to change" after an installation.
        lines: "{{ (install_cloud_lines if install_cluster.plan or not install_report.has_changes else []) + install_report.lines }}"
      vars:
        install_cloud_lines: >-
          {{ install_cluster.summary
             + ([] if restore_plan is defined else provision_plan | slipway.cloud.next_steps(inventory_hostname, outcome=install_cluster))
             + [''] }}
      when: not ansible_check_mode

    - name: Name the servers that have failed
      ansible.builtin.fail:
        msg: "{{ install_report.failure }}"
      when: install_report.failure is truthy

    # This comes last, because an artifact says that the cluster has succeeded.
    - name: Publish the result
      ansible.builtin.import_role:
        name: slipway.cloud.artifacts
      vars:
        artifacts_action: provision
        artifacts_result: >-
          {{ provision_plan if ansible_check_mode
             else install_cluster | combine({'summary': install_cluster.summary + kubernetes_plan.summary}) }}
      when: restore_plan is not defined  # restore.yml publishes its own result
