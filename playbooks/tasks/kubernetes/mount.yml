---
- name: Mount the volumes
  ansible.builtin.include_role:
    name: slipway.cloud.volume_mounts
    rolespec_validate: false
  vars:
    volume_mounts_volumes: "{{ install_node.volumes }}"
  when: install_is_node

# A volume that an earlier server has used shows its data only now.
- name: Plan again
  ansible.builtin.import_tasks: plan.yml
