---
roll_file: "{{ lookup('slipway.cloud.cluster_file') }}"
roll_result: "{{ roll_plan | slipway.cloud.outcome(roll_task_results) }}"
