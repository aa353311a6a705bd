---
# Ansible compiles a collection's Python files in every process that imports them. It imports a task's action plugin in
# its main process, even if the task is skipped, and later workers inherit that. So the next task compiles nothing again.
- name: Load the collection's code once for all tasks
  slipway.cloud.cluster_plan:
  when: false

- name: Check the size of the variables, and that a fleet's clusters can be told apart
  ansible.builtin.fail:
    msg: "{{ fleet_problems | join(' ') }}"
  vars:
    fleet_checks: "{{ '' if 'slipway_clusters' in group_names else 'limits' }}"
    fleet_problems: "{{ query('slipway.cloud.fleet_problems', fleet_action | default(''), fleet_checks) }}"
  when: fleet_problems | length > 0
