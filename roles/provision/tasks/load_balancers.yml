---
# Each loop is over names, because Ansible prints a loop's items and the options can have private keys.
- name: Put the servers behind the load balancers
  slipway.cloud.load_balancer:
    step: "{{ provision_plan.steps.load_balancers[provision_entry] | slipway.cloud.with_certificates(provision_file) }}"
  loop: "{{ provision_plan.steps.load_balancers | default({}) | list }}"
  loop_control:
    loop_var: provision_entry
  register: provision_entries

- name: Point the DNS names at the load balancers
  slipway.cloud.dns_record:
    step: "{{ provision_plan.steps.load_balancer_dns_records[provision_entry] }}"
  loop: "{{ provision_plan.steps.load_balancer_dns_records | default({}) | list }}"
  loop_control:
    loop_var: provision_entry
  register: provision_entries_dns

- name: Get the certificates from Let's Encrypt
  slipway.cloud.load_balancer:
    step: >-
      {{ provision_plan.steps.lets_encrypt_load_balancers[provision_entry]
         | slipway.cloud.with_certificates(provision_file) }}
  loop: "{{ provision_plan.steps.lets_encrypt_load_balancers | default({}) | list }}"
  loop_control:
    loop_var: provision_entry
  register: provision_entries_certificates

- name: Delete the load balancers that are no longer in the file
  slipway.cloud.load_balancer:
    step: "{{ provision_plan.steps.prune_load_balancers[provision_entry] }}"
  loop: "{{ provision_plan.steps.prune_load_balancers | default({}) | list }}"
  loop_control:
    loop_var: provision_entry
  register: provision_pruned_entries
