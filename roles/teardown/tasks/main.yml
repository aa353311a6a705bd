---
- name: Check the confirmation and plan
  slipway.cloud.cluster_plan:
    cluster_file: "{{ teardown_file }}"
    goal: teardown
    examine_first: true
  diff: false  # a later task shows the plan, with or without --diff
  register: teardown_plan

- name: Read the cluster's Services
  ansible.builtin.include_tasks: read_services.yml
  when: teardown_plan.examination is defined

- name: Show what will be deleted
  slipway.cloud.show:
    lines: "{{ teardown_plan.lines }}"
  when: not ansible_check_mode and teardown_plan.plan | length > 0

# Each task gets its step of the plan whole, so a new option needs no change here.
- name: Carry out the plan
  when: not ansible_check_mode
  module_defaults:
    group/slipway.cloud.all: >-
      {{ lookup('slipway.cloud.cluster_file', 'connection') | combine({'approved_plan': teardown_plan.binding_plan}) }}
  block:
    # The last task repeats whatever these two fail to do, so their failures need not stop it.
    - name: Power off the control plane
      slipway.cloud.cluster_teardown:
        kubeconfig: "{{ teardown_kubeconfig }}"
        kube_context: "{{ teardown_plan.cluster_file.slipway_kube_context }}"
        step: "{{ teardown_plan.steps.power_off }}"
      when: "'power_off' in teardown_plan.steps"
      register: teardown_power_off
      ignore_errors: true

    - name: Start deleting the load balancers that Kubernetes created
      slipway.cloud.lb_cleanup:
        step: "{{ teardown_plan.steps.lb_cleanup }}"
      when: "'lb_cleanup' in teardown_plan.steps and teardown_power_off is not failed"
      register: teardown_balancers
      ignore_errors: true

    - name: Delete the rest, and check that nothing is left
      slipway.cloud.cluster_teardown:
        kubeconfig: "{{ teardown_kubeconfig }}"
        kube_context: "{{ teardown_plan.cluster_file.slipway_kube_context }}"
        step: "{{ teardown_plan.steps.cluster_teardown }}"
      when: "'cluster_teardown' in teardown_plan.steps"
      register: teardown_rest

  always:
    - name: Show what was deleted and what was kept
      slipway.cloud.show:
        lines: >-
          {{ teardown_result.summary
             + teardown_plan | slipway.cloud.next_steps(inventory_hostname, outcome=teardown_result) }}

- name: Publish the result
  ansible.builtin.import_role:
    name: slipway.cloud.artifacts
  vars:
    artifacts_action: teardown
    artifacts_result: "{{ teardown_plan if ansible_check_mode else teardown_result }}"

- name: Show the plan
  slipway.cloud.show:
    lines: "{{ teardown_plan.lines + teardown_plan | slipway.cloud.next_steps(inventory_hostname) }}"
  when: ansible_check_mode
