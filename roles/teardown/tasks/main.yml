---
- name: Check the confirmation and plan
  slipway.cloud.cluster_plan:
    cluster_file: "{{ lookup('slipway.cloud.cluster_file') }}"
    goal: teardown
  register: teardown_plan

- name: Show the plan
  ansible.builtin.debug:
    msg: "{{ teardown_plan.lines }}"
  when: ansible_check_mode and not ansible_diff_mode

- name: Carry out the plan
  when: not ansible_check_mode
  module_defaults:
    group/slipway.cloud.all: "{{ lookup('slipway.cloud.cluster_file', 'connection') }}"
  block:
    - name: Delete what carries the cluster's marks
      slipway.cloud.cluster_teardown:
        confirm: "{{ teardown_plan.steps.cluster_teardown.confirm }}"
        keep: "{{ teardown_plan.steps.cluster_teardown.keep }}"
      when: "'cluster_teardown' in teardown_plan.steps"
      register: teardown_rest

    - name: Show what was deleted and what was kept
      ansible.builtin.debug:
        msg: "{{ teardown_result.summary }}"
