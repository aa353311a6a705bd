---
- name: Mount the volumes of {{ roll_host }}
  delegate_to: "{{ roll_host }}"
  connection: ssh
  become: true
  vars:
    ansible_python_interpreter: /usr/bin/python3
    ansible_pipelining: true
  block:
    - name: Mount the volumes
      ansible.builtin.include_role: {name: slipway.cloud.volume_mounts, rolespec_validate: false}
      vars:
        volume_mounts_volumes: "{{ roll_servers.hosts[roll_host].volumes }}"
