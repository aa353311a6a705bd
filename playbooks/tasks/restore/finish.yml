---
- name: Wait for the workers, and record that the restore has finished
  slipway.cloud.restore_node:
    step: finish
    etcd_folder: "{{ operation_etcd_folder }}"
    workers: "{{ restore_tasks.node.workers if restore_is_first else [] }}"
  when: restore_goes_on and inventory_hostname in restore_tasks.control_plane

- name: Report
  when: not operation_is_node and restore_goes_on
  block:
    - name: Show the result
      slipway.cloud.show:
        lines: "{{ restore_plan.summary }}"

    - name: Publish the result
      ansible.builtin.import_role:
        name: slipway.cloud.artifacts
      vars:
        artifacts_action: restore
        artifacts_result:
          cluster: "{{ operation_cloud.cluster }}"
          provider: "{{ operation_cloud.provider }}"
          place: "{{ operation_cloud.place }}"
          summary: "{{ restore_plan.summary + kubernetes_plan.summary }}"
          restore: "{{ restore_file.backup }}"
