---
roll_file: "{{ lookup('slipway.cloud.cluster_file') }}"
roll_lines: "{{ roll_plan.lines + (roll_servers.lines | default([]) if roll_plan.batches else []) }}"
