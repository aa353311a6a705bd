---
# No server fails here. The playbook's planner decides what it means that a server could not be examined.
- name: Wait for SSH
  slipway.cloud.wait_for_server:
    timeout: "{{ operation_wait_seconds | default(30) }}"
    cloud_init_error: warn
    required: false
  become: false
  when: operation_is_node and operation_goes_on and operation_examines | default(true) and slipway_status != 'stopped'
  register: operation_wait

- name: Examine the servers
  slipway.cloud.node_info:
    private_ip: "{{ slipway_private_ip }}"
    devices: "{{ slipway_volumes | default([]) | map(attribute='device') | select }}"
    etcd_folder: "{{ operation_etcd_folder }}"
  when: operation_wait.reachable | default(false)
  register: kubernetes_node_info
  failed_when: false
  ignore_unreachable: true
