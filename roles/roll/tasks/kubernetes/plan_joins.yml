---
- name: Examine the new servers
  slipway.cloud.node_info:
    private_ip: "{{ hostvars[roll_host].slipway_private_ip }}"
    devices: "{{ hostvars[roll_host].slipway_volumes | map(attribute='device') | select }}"
    etcd_folder: "{{ roll_servers.etcd_folder }}"
  delegate_to: "{{ roll_host }}"
  connection: ssh
  become: true
  vars:
    ansible_python_interpreter: /usr/bin/python3
    ansible_pipelining: true
  loop: "{{ roll_new_hosts }}"
  loop_control:
    loop_var: roll_host
  register: roll_examined

- name: Check etcd, and plan the joins
  slipway.cloud.kubernetes_roll_plan:
    cluster: "{{ roll_cluster }}"
    cluster_file: "{{ roll_file }}"
    control_plane: "{{ kubernetes_access_result }}"
    new_servers: "{{ roll_examined.results }}"
    joining: "{{ roll_batch.joining }}"
    leaving: "{{ roll_batch.kubernetes.leaving_ids }}"
    resumed: "{{ roll_batch.kubernetes.is_resumed }}"
  register: roll_servers
