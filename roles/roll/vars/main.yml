---
roll_file: "{{ lookup('slipway.cloud.cluster_file') }}"
roll_lines: "{{ roll_plan.lines + (roll_servers.lines | default([]) if roll_plan.batches else []) }}"
# These two hold within a batch, after its servers have been created.
roll_cluster: "{{ roll_plan | slipway.cloud.outcome(roll_task_results + [roll_started | combine({'plan': []})]) }}"
roll_new_hosts: >-
  {{ roll_added.hosts | map('extract', hostvars) | selectattr('slipway_name', 'in', roll_batch.joining)
     | map(attribute='inventory_hostname') }}
