---
provision_file: "{{ lookup('slipway.cloud.cluster_file') }}"
provision_task_results:
  - "{{ provision_network }}"
  - "{{ provision_started_balancer }}"
  - "{{ provision_firewall }}"
  - "{{ provision_protection }}"
  - "{{ provision_groups }}"
  - "{{ provision_adjusted_firewall }}"
  - "{{ provision_balancer }}"
  - "{{ provision_dns }}"
provision_result: "{{ provision_plan | slipway.cloud.outcome(provision_task_results) }}"
