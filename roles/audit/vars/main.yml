---
audit_file: "{{ slipway_audit_file | default('', true) | string | trim }}"
audit_sharers: >-
  {{ ansible_play_hosts_all | map('extract', hostvars) | selectattr('slipway_audit_file', 'defined')
     | selectattr('slipway_audit_file', 'eq', slipway_audit_file) | map(attribute='inventory_hostname') }}
audit_report:
  clusters: "{{ audit_result.clusters }}"
  leftovers: "{{ audit_result.leftovers }}"
  unattributed: "{{ audit_result.unattributed }}"
  leftover_cost: "{{ audit_result.leftover_cost }}"
