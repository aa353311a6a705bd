---
# These tasks run on one control-plane server. The kubeconfig comes first, because it helps if a later task fails.
- name: Write the kubeconfig
  ansible.builtin.include_role:
    name: slipway.cloud.kubeconfig
    rolespec_validate: false
  vars:
    kubeconfig_file: "{{ install_plan.kubeconfig.file }}"
    kubeconfig_cluster: "{{ install_plan.cluster.cluster }}"
    # A new name works only after the certificate of every API server has it.
    kubeconfig_endpoint: >-
      {{ install_plan.reconfigure.nodes and (ansible_check_mode or kubernetes_reconfigured.finished)
         and install_plan.reconfigure.endpoint or install_plan.kubeconfig.endpoint }}

# This comes before the addons, because their pods may need a label.
- name: Set labels and taints
  slipway.cloud.kubernetes_nodes:
    nodes: "{{ install_nodes }}"
    wait: false
  register: kubernetes_nodes_result

- name: Install the pod network and the addons
  ansible.builtin.include_role:
    name: slipway.cloud.kubernetes_addons
    rolespec_validate: false
  vars:
    kubernetes_addons_kubernetes: "{{ install_settings | combine({'version': install_plan.version}) }}"
    kubernetes_addons_cluster: "{{ install_plan.cluster }}"
    kubernetes_addons_interface: "{{ kubernetes_node_info.interface }}"
    kubernetes_addons_shows_result_later: true

- name: Wait until the nodes are Ready
  slipway.cloud.kubernetes_nodes:
    nodes: "{{ install_nodes }}"
    pod_network: "{{ install_plan.pod_network }}"
  when: not ansible_check_mode and install_plan.pod_network != 'none'
