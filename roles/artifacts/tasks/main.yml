---
- name: Publish the result
  ansible.builtin.set_stats:
    data: "{{ artifacts_result | slipway.cloud.artifact(artifacts_action, inventory_hostname) }}"
    # AWX keeps only the run's own statistics, into which each cluster's are merged.
    per_host: false
    aggregate: true
