---
teardown_result: "{{ teardown_plan | slipway.cloud.outcome([teardown_rest]) }}"
