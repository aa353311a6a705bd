---
- name: Check the cluster file, and read the cloud
  slipway.cloud.cluster_plan:
    cluster_file: "{{ lookup('slipway.cloud.cluster_file') }}"
    goal: "{{ operation_goal }}"
  register: operation_cloud

- name: Add the servers to the inventory
  slipway.cloud.add_members:
    cluster: "{{ operation_cloud }}"
    private_key_file: "{{ operation_cloud.cluster_file.slipway_ssh.private_key_file }}"
    node_groups: [kubernetes_nodes]
    node_variables:
      kubernetes_cluster_host: "{{ inventory_hostname }}"

- name: Keep the settings for the tasks on the servers
  ansible.builtin.set_fact:
    kubernetes_settings: "{{ lookup('slipway.cloud.cluster_file').slipway_kubernetes }}"  # noqa: var-naming[no-role-prefix]
  no_log: true  # the settings can hold credentials
