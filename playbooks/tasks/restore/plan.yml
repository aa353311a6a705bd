---
# These tasks run on the cluster host.
- name: Plan the restore
  slipway.cloud.restore_plan:
    cluster: "{{ operation_cloud }}"
    cluster_file: "{{ lookup('slipway.cloud.cluster_file') }}"
    backup: "{{ restore_file.backup }}"
  register: restore_plan

- name: Show the plan
  slipway.cloud.show:
    lines: "{{ restore_plan.lines + (restore_plan | slipway.cloud.next_steps(inventory_hostname) if ansible_check_mode else []) }}"

- name: Publish the plan
  ansible.builtin.import_role:
    name: slipway.cloud.artifacts
  vars:
    artifacts_action: restore
    artifacts_result: "{{ restore_plan }}"
  when: ansible_check_mode
