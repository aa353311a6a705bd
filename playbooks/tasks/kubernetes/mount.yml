---
# containerd and the kubelet may have failed for lack of the mount. The second plan must still prepare such a node.
- name: Record that the node has to be prepared again
  ansible.builtin.file:
    path: /etc/slipway/host.sha256
    state: absent
  when: install_is_node and 'prepare' in install_steps and kubernetes_node_info.state == 'member'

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

- name: Show the plan with the data that was found on the volumes
  slipway.cloud.show:
    lines: "{{ kubernetes_plan.lines }}"
  when: not install_is_node and kubernetes_plan.hosts.values() | selectattr('set_aside_as') | list is truthy
