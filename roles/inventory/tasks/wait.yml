---
- name: Wait for SSH and cloud-init
  slipway.cloud.wait_for_server:
    timeout: "{{ inventory_wait_seconds }}"
    running_timeout: "{{ inventory_wait_running_seconds }}"
    required: "{{ inventory_wait_required }}"
  register: inventory_wait
