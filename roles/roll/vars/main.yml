---
roll_file: "{{ lookup('slipway.cloud.cluster_file') }}"
