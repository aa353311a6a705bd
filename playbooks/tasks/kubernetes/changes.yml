---
# New servers join before running nodes change, because a repair may have to make the control plane healthy first.
- name: Check the changes of running nodes
  ansible.builtin.include_tasks: reconfigure/check.yml
  when: install_plan.reconfigure.nodes is truthy

- name: Install the servers
  ansible.builtin.include_tasks: servers.yml
  when: not ansible_check_mode and install_goes_on and install_plan.has_changes

- name: Change the running nodes
  ansible.builtin.include_tasks: reconfigure/apply.yml
  when: not ansible_check_mode and install_is_primary and install_plan.reconfigure.nodes is truthy
