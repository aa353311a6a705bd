---
provision_file: "{{ lookup('slipway.cloud.cluster_file') }}"
provision_changes_cloud: "{{ not ansible_check_mode and provision_plan.steps | length > 0 }}"
provision_finishes_entries: >-
  {{ 'load_balancers' in provision_plan.steps or 'load_balancer_dns_records' in provision_plan.steps
     or 'lets_encrypt_load_balancers' in provision_plan.steps or 'prune_load_balancers' in provision_plan.steps }}
# If apply.yml is skipped, its variables are not set, or are those of an earlier use of this role.
provision_task_results: "{{ provision_registered_results if provision_changes_cloud else [] }}"
provision_registered_results:
  - "{{ provision_network }}"
  - "{{ provision_started_balancer }}"
  - "{{ provision_started_entries }}"
  - "{{ provision_firewall }}"
  - "{{ provision_protection }}"
  - "{{ provision_groups }}"
  - "{{ provision_pruned_network }}"
  - "{{ provision_floating_ips }}"
  # The same is true for load_balancers.yml.
  - "{{ provision_entries if provision_finishes_entries else {} }}"
  - "{{ provision_entries_dns if provision_finishes_entries else {} }}"
  - "{{ provision_entries_certificates if provision_finishes_entries else {} }}"
  - "{{ provision_pruned_entries if provision_finishes_entries else {} }}"
  - "{{ provision_adjusted_firewall }}"
  - "{{ provision_balancer }}"
  - "{{ provision_dns }}"
provision_result: "{{ provision_plan | slipway.cloud.outcome(provision_task_results) }}"
