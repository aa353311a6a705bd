---
- name: Wait until the new Nodes and their pod network are Ready
  slipway.cloud.kubernetes_nodes:
    nodes: "{{ roll_servers.nodes }}"
    pod_network: "{{ roll_servers.pod_network }}"
    timeout: "{{ roll_plan.cluster_file.slipway_ready_timeout }}"
  delegate_to: "{{ roll_servers.primary }}"
  connection: ssh
  become: true
  vars:
    ansible_python_interpreter: /usr/bin/python3
    ansible_pipelining: true
