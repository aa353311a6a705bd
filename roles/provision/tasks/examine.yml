---
# The plan decides whether a control plane that does not answer stops the run, because some changes repair it.
- name: Examine the control plane
  ansible.builtin.include_role:
    name: slipway.cloud.kubernetes_access
    rolespec_validate: false
  vars:
    kubernetes_access_required: false
    kubernetes_access_needs_api: "{{ provision_plan.examination.needs_api }}"

- name: Plan with what was found on the control plane
  slipway.cloud.cluster_plan:
    cluster_file: "{{ provision_file }}"
    goal: provision
    control_plane: "{{ kubernetes_access_result }}"
  diff: false
  register: provision_plan
