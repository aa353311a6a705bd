---
- name: Format blank volumes, and mount the volumes
  slipway.cloud.volume_mounts:
    volumes: "{{ volume_mounts_volumes }}"
    timeout: "{{ volume_mounts_wait_seconds }}"
  when: volume_mounts_volumes | length > 0
  register: volume_mounts_result
