---
# AWX turns the variables of an inventory source into environment variables. SLIPWAY_PROVIDER names the cloud.
plugin: slipway.cloud.cluster
region: "{{ lookup('ansible.builtin.env', 'SLIPWAY_REGION') }}"
