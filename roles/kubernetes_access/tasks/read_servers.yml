---
- name: Examine the control-plane servers
  slipway.cloud.node_info:
    private_ip: "{{ hostvars[kubernetes_access_host].slipway_private_ip | default('') }}"
    etcd_folder: "{{ kubernetes_access_listed.etcd_folder }}"
    timeout: "{{ kubernetes_access_wait_seconds }}"
  delegate_to: "{{ kubernetes_access_host }}"
  connection: ssh
  become: true
  vars:
    ansible_python_interpreter: /usr/bin/python3
    ansible_pipelining: true
  loop: >-
    {{ kubernetes_access_added.hosts | map('extract', hostvars) | selectattr('slipway_role', 'eq', 'control_plane')
       | map(attribute='inventory_hostname') }}
  loop_control:
    loop_var: kubernetes_access_host
  when: hostvars[kubernetes_access_host].slipway_status != 'stopped'
  register: kubernetes_access_examined
  # The other servers may serve the cluster. If none does, a later task gives all the reasons.
  ignore_unreachable: true
  failed_when: false
