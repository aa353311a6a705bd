---
- name: Add the servers to the inventory
  slipway.cloud.add_members:
    cluster: "{{ provision_result }}"
    file: "{{ none if ansible_check_mode else inventory_cluster_file.slipway_inventory_file }}"
    private_key_file: "{{ inventory_cluster_file.slipway_ssh.private_key_file }}"
    groups: "{{ ['awaiting_ssh'] if inventory_cluster_file.slipway_wait_for_ssh and not ansible_check_mode else [] }}"
    node_groups: "{{ ['kubernetes_nodes'] if inventory_cluster_file.slipway_kubernetes else [] }}"
    node_variables: "{{ {'kubernetes_cluster_host': inventory_hostname} if inventory_cluster_file.slipway_kubernetes else {} }}"
  vars:
    inventory_cluster_file: "{{ provision_plan.cluster_file }}"
  # Without slipway_kubernetes, later plays must not connect to the servers in check mode.
  when: not ansible_check_mode or inventory_cluster_file.slipway_kubernetes is truthy
  register: inventory_added

- name: Show the result
  ansible.builtin.import_tasks: show.yml
  when: not inventory_shows_result_later
