---
# These tasks run on the cluster host.
- name: Say that the last step has failed
  ansible.builtin.fail:
    msg: >-
      Cluster {{ upgrade_plan.cluster.cluster }}: the step for the kubeconfig and the addons has failed on
      {{ upgrade_plan.primary }}. The error above gives the cause. Correct it, and run the playbook again.
  when: upgrade_plan.primary not in ansible_play_hosts

- name: Report
  vars:
    upgrade_addons_result: "{{ hostvars[upgrade_plan.primary].upgrade_addons }}"
    upgrade_addon_lines: "{{ upgrade_addons_result.plan + upgrade_addons_result.notices }}"
    upgrade_whole_plan: >-
      {{ upgrade_plan | combine({'lines': upgrade_plan.lines + upgrade_addon_lines,
                                 'has_changes': upgrade_plan.has_changes or upgrade_addons_result is changed}) }}
    upgrade_result:
      cluster: "{{ operation_cloud.cluster }}"
      provider: "{{ operation_cloud.provider }}"
      place: "{{ operation_cloud.place }}"
      summary: "{{ upgrade_plan.summary + upgrade_addon_lines }}"
      upgrade: {version: "{{ upgrade_plan.version }}", servers: "{{ upgrade_plan.downloads | list }}"}
  block:
    - name: Show the plan or the result
      slipway.cloud.show:
        lines: >-
          {{ upgrade_whole_plan.lines + upgrade_whole_plan | slipway.cloud.next_steps(inventory_hostname)
             if ansible_check_mode else upgrade_result.summary }}

    - name: Publish the result
      ansible.builtin.import_role:
        name: slipway.cloud.artifacts
      vars:
        artifacts_action: upgrade
        artifacts_result: "{{ upgrade_whole_plan if ansible_check_mode else upgrade_result }}"
