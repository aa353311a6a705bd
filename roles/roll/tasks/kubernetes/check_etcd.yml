---
- name: Check that etcd has one healthy member for each control-plane server
  slipway.cloud.etcd_member:
    members: "{{ roll_servers.etcd_members }}"
  delegate_to: "{{ roll_servers.primary }}"
  connection: ssh
  become: true
  vars:
    ansible_python_interpreter: /usr/bin/python3
    ansible_pipelining: true
  when: roll_servers.etcd_members is not none
