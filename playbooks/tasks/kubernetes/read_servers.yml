---
- name: Examine the servers
  slipway.cloud.node_info:
    private_ip: "{{ slipway_private_ip }}"
    devices: "{{ slipway_volumes | default([]) | map(attribute='device') | select }}"
    etcd_folder: "{{ install_etcd_folder }}"
  when: install_is_node
  register: kubernetes_node_info
  # Only a module that could not start has rc. The next task explains that.
  failed_when: kubernetes_node_info is failed and kubernetes_node_info.rc is not defined
