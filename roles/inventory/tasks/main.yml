---
- name: Add the servers to the inventory
  slipway.cloud.add_members:
    cluster: "{{ provision_result }}"
    file: "{{ provision_plan.cluster_file.slipway_inventory_file }}"
    groups: "{{ ['awaiting_ssh'] if provision_plan.cluster_file.slipway_wait_for_ssh else [] }}"
  when: not ansible_check_mode
  register: inventory_added

- name: Show the result
  ansible.builtin.import_tasks: show.yml
  when: not inventory_shows_result_later
