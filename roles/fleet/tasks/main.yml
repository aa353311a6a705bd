---
- name: Check that the fleet's clusters can be told apart
  ansible.builtin.fail:
    msg: "{{ fleet_problems | join(' ') }}"
  vars:
    fleet_problems: "{{ query('slipway.cloud.fleet_problems', fleet_action | default('')) }}"
  when: "'slipway_clusters' in group_names and fleet_problems | length > 0"
