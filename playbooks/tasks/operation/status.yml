---
# These tasks run on the cluster host.
- name: Compare the cluster with its file
  slipway.cloud.kubernetes_status:
    cluster: "{{ operation_cloud }}"
    cluster_file: "{{ lookup('slipway.cloud.cluster_file') }}"
  register: status_report

- name: Keep the result for later plays
  ansible.builtin.set_fact:
    status_result: "{{ status_report.status }}"

# Unlike the other playbooks, this one publishes its result before it fails. A cluster that is not healthy matters most.
- name: Publish the result
  ansible.builtin.import_role:
    name: slipway.cloud.artifacts
  vars:
    artifacts_action: status
    artifacts_result: "{{ status_report.report }}"

- name: Show the status
  slipway.cloud.show:
    lines: "{{ status_report.lines }}"

- name: Fail if the cluster is not healthy
  ansible.builtin.fail:
    msg: "{{ status_report.failure }}"
  when: status_report.failure is truthy
