---
- name: Install containerd and Kubernetes
  ansible.builtin.include_role:
    name: slipway.cloud.kubernetes_host
    rolespec_validate: false
  vars:
    kubernetes_host_kubernetes: "{{ operation_settings | combine({'version': restore_tasks.version}) }}"
    kubernetes_host_control_plane: true
    kubernetes_host_mounts: "{{ restore_tasks.volumes[inventory_hostname] | map(attribute='mount') }}"
