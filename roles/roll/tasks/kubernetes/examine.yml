---
# After a join or a removal, etcd may be electing a leader. The plan that follows reports whatever remains wrong.
- name: Give etcd time to become healthy
  slipway.cloud.etcd_member:
    timeout: 30
  delegate_to: "{{ roll_servers.primary }}"
  connection: ssh
  become: true
  vars:
    ansible_python_interpreter: /usr/bin/python3
    ansible_pipelining: true
  when: roll_batch.role == 'control_plane' and roll_servers.etcd_members is not none
  ignore_unreachable: true
  failed_when: false

- name: Examine the control plane
  ansible.builtin.include_role:
    name: slipway.cloud.kubernetes_access
    rolespec_validate: false
  vars:
    kubernetes_access_needs_api: false
    kubernetes_access_wait_seconds: 60
