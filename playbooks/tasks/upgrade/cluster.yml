---
# These tasks run on one control-plane server. They run even if no node had a step, so they finish an interrupted run.
- name: Write the kubeconfig, whose certificate kubeadm has renewed
  ansible.builtin.include_role:
    name: slipway.cloud.kubeconfig
    rolespec_validate: false
  vars:
    kubeconfig_file: "{{ upgrade_cluster_plan.kubeconfig.file }}"
    kubeconfig_cluster: "{{ upgrade_cluster_plan.cluster.cluster }}"
    kubeconfig_endpoint: "{{ upgrade_cluster_plan.kubeconfig.endpoint }}"

- name: Update the pod network and the addons
  slipway.cloud.kubernetes_addons:
    kubernetes: "{{ operation_settings }}"
    cluster: "{{ upgrade_cluster_plan.cluster }}"
    interface: "{{ kubernetes_node_info.interface }}"
    upgrade: true
  register: upgrade_addons

- name: Wait until the nodes, the pod network and the cluster's DNS are Ready
  slipway.cloud.kubernetes_nodes:
    nodes: "{{ upgrade_cluster_plan.nodes }}"
    pod_network: "{{ upgrade_cluster_plan.pod_network }}"
    only_wait: true
  when: not ansible_check_mode and upgrade_cluster_plan.pod_network != 'none'
