---
teardown_file: "{{ lookup('slipway.cloud.cluster_file') }}"
teardown_options: "{{ teardown_plan.options }}"
teardown_kubeconfig: "{{ teardown_file.slipway_kubeconfig if teardown_plan.asks_services else none }}"
teardown_result: >-
  {{ teardown_plan | slipway.cloud.outcome([teardown_power_off, teardown_balancers, teardown_rest]) }}
