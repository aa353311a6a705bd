---
- name: Check the confirmation and plan
  slipway.cloud.cluster_plan:
    cluster_file: "{{ teardown_file }}"
    goal: teardown
  register: teardown_plan

- name: Show the plan
  ansible.builtin.debug:
    msg: "{{ teardown_plan.lines }}"
  when: ansible_check_mode and not ansible_diff_mode

- name: Carry out the plan
  when: not ansible_check_mode
  module_defaults:
    group/slipway.cloud.all: >-
      {{ lookup('slipway.cloud.cluster_file', 'connection') | combine({'approved_plan': teardown_plan.binding_plan}) }}
    slipway.cloud.cluster_teardown:
      confirm: "{{ teardown_options.confirm }}"
      keep: "{{ teardown_options.keep }}"
      kubernetes_name: "{{ teardown_options.kubernetes_name }}"
      subnet: "{{ teardown_options.subnet }}"
      delete_data_volumes: "{{ teardown_options.delete_data_volumes }}"
      kube_context: "{{ teardown_plan.cluster_file.slipway_kube_context }}"
      require_services: "{{ teardown_options.require_services }}"
  block:
    # The last task repeats whatever these two fail to do, so their failures need not stop it.
    - name: Power off the control plane
      slipway.cloud.cluster_teardown:
        state: stopped
        kubeconfig: "{{ teardown_kubeconfig }}"
      when: "'power_off' in teardown_plan.steps"
      register: teardown_power_off
      ignore_errors: true

    - name: Start deleting the load balancers that Kubernetes created
      slipway.cloud.lb_cleanup:
        kubernetes_name: "{{ teardown_plan.steps.lb_cleanup.kubernetes_name }}"
        subnet: "{{ teardown_plan.steps.lb_cleanup.subnet }}"
        keep: "{{ teardown_plan.steps.lb_cleanup.keep }}"
        floating_ips: "{{ teardown_plan.steps.lb_cleanup.floating_ips }}"
        force: "{{ teardown_plan.steps.lb_cleanup.force }}"
        wait: false
      when: "'lb_cleanup' in teardown_plan.steps and teardown_power_off is not failed"
      register: teardown_balancers
      ignore_errors: true

    - name: Delete the rest, and check that nothing is left
      slipway.cloud.cluster_teardown:
        kubeconfig: "{{ teardown_kubeconfig }}"
      when: "'cluster_teardown' in teardown_plan.steps"
      register: teardown_rest

  always:
    - name: Show what was deleted and what was kept
      ansible.builtin.debug:
        msg: "{{ teardown_result.summary }}"

- name: Publish the result
  ansible.builtin.import_role:
    name: slipway.cloud.artifacts
  vars:
    artifacts_action: teardown
    artifacts_result: "{{ teardown_plan if ansible_check_mode else teardown_result }}"
