---
- name: Wait for SSH and cloud-init
  slipway.cloud.wait_for_server:
    timeout: "{{ inventory_wait_seconds }}"
    running_timeout: "{{ inventory_wait_running_seconds }}"
    cloud_init_error: "{{ inventory_wait_cloud_init_error }}"
    required: "{{ inventory_wait_required }}"
  register: inventory_wait
