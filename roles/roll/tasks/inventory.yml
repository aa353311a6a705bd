---
- name: Write the inventory file
  slipway.cloud.add_members:
    cluster: "{{ roll_plan | slipway.cloud.outcome(roll_task_results + [roll_latest | default({})]) }}"
    file: "{{ roll_plan.cluster_file.slipway_inventory_file }}"
    private_key_file: "{{ roll_plan.cluster_file.slipway_ssh.private_key_file }}"
    # Ansible cannot take a host out of the running inventory, and the roll is about to delete some.
    add_hosts: false
  when: roll_plan.cluster_file.slipway_inventory_file is not none
