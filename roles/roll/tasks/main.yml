---
- name: Examine the control plane, and read its kubeconfig
  ansible.builtin.include_role:
    name: slipway.cloud.kubernetes_access
    rolespec_validate: false
  vars:
    # An interrupted roll of the bastion leaves no way to the servers. For any other roll, a later task gives the reason.
    kubernetes_access_required: false
  when: roll_file.slipway_kubernetes | default(none) is truthy

- name: Check the cluster file and plan
  slipway.cloud.cluster_plan:
    cluster_file: "{{ roll_file }}"
    goal: roll
  diff: false  # a later task shows the plan, with or without --diff
  register: roll_plan

- name: Check the control plane and etcd
  slipway.cloud.kubernetes_roll_plan:
    cluster: "{{ kubernetes_access_listed.cluster }}"
    cluster_file: "{{ roll_file }}"
    control_plane: "{{ kubernetes_access_result }}"
    # Only the first batch can have been begun by an earlier run.
    joining: "{{ roll_plan.batches[0].joining if roll_is_resumed else [] }}"
    leaving: "{{ roll_plan.batches[0].kubernetes.leaving_ids | default([]) }}"
    resumed: "{{ roll_is_resumed }}"
  vars:
    roll_is_resumed: "{{ roll_plan.batches[0].kubernetes.is_resumed | default(false) }}"
  when:
    - roll_plan.cluster_file.slipway_kubernetes is truthy
    - roll_plan.batches | map(attribute='role') | unique != ['bastion']
  register: roll_servers

- name: Show what will be changed
  slipway.cloud.show:
    lines: "{{ roll_lines }}"
  when: not ansible_check_mode and roll_plan.plan | length > 0

- name: Start the record of the roll
  ansible.builtin.set_fact:
    roll_task_results: []

- name: Carry out the plan
  when: not ansible_check_mode
  # Each task names approved_plan itself. As a default here, it would also bind the user's join and leave tasks.
  module_defaults:
    group/slipway.cloud.all: "{{ lookup('slipway.cloud.cluster_file', 'connection') }}"
  block:
    - name: Write the inventory file
      ansible.builtin.import_tasks: inventory.yml

    - name: Prepare the firewalls and the API's load balancer
      ansible.builtin.include_tasks: adjust_access.yml
      vars:
        roll_steps: "{{ roll_plan.steps.before }}"
      when: roll_plan.steps.before | length > 0

    - name: Roll the batches
      ansible.builtin.include_tasks: batch.yml
      loop: "{{ roll_plan.batches }}"
      loop_control:
        loop_var: roll_batch
        label: "{{ roll_batch.label }}"

    - name: Take the deleted servers out of the firewalls and the load balancer
      ansible.builtin.include_tasks: adjust_access.yml
      vars:
        roll_steps: "{{ roll_plan.steps.after }}"
      when: roll_plan.steps.after | length > 0

- name: Keep the outcome for later tasks
  ansible.builtin.set_fact:
    roll_result: "{{ roll_plan | slipway.cloud.outcome(roll_task_results) }}"

- name: Publish the result
  ansible.builtin.import_role:
    name: slipway.cloud.artifacts
  vars:
    artifacts_action: roll
    artifacts_result: "{{ roll_plan if ansible_check_mode else roll_result }}"

- name: Show the plan
  slipway.cloud.show:
    lines: >-
      {{ roll_lines + roll_plan | slipway.cloud.next_steps(
           inventory_hostname, has_kubeconfig=roll_file.slipway_kubeconfig | default(none) is truthy) }}
  when: ansible_check_mode

- name: Show the cluster and the next steps
  slipway.cloud.show:
    lines: >-
      {{ roll_result.summary + roll_plan | slipway.cloud.next_steps(
           inventory_hostname, outcome=roll_result,
           has_kubeconfig=roll_file.slipway_kubeconfig | default(none) is truthy) }}
  when: not ansible_check_mode
