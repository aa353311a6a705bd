---
- name: Check the size of the variables, and that a fleet's clusters can be told apart
  ansible.builtin.fail:
    msg: "{{ fleet_problems | join(' ') }}"
  vars:
    fleet_checks: "{{ '' if 'slipway_clusters' in group_names else 'limits' }}"
    fleet_problems: "{{ query('slipway.cloud.fleet_problems', fleet_action | default(''), fleet_checks) }}"
  when: fleet_problems | length > 0
