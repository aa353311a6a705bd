---
- name: Publish the result
  ansible.builtin.set_stats:
    data: "{{ artifacts_result | slipway.cloud.artifact(artifacts_action, inventory_hostname) }}"
    # AWX ignores statistics that are set for one host. So the results of all clusters are merged into one value.
    per_host: false
    aggregate: true
