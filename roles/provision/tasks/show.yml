---
- name: Show the plan
  slipway.cloud.show:
    lines: >-
      {{ provision_plan.lines + ([] if provision_installs_kubernetes else provision_plan | slipway.cloud.next_steps(
           inventory_hostname, has_kubeconfig=provision_file.slipway_kubeconfig | default(none) is truthy)) }}
  when: ansible_check_mode

- name: Show the cluster and the next steps
  slipway.cloud.show:
    lines: >-
      {{ provision_result.summary + provision_plan | slipway.cloud.next_steps(
           inventory_hostname, outcome=provision_result,
           has_kubeconfig=provision_file.slipway_kubeconfig | default(none) is truthy) }}
  when: not ansible_check_mode and not provision_installs_kubernetes
