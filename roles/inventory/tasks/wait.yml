---
- name: Wait for the servers
  vars:
    # The host key of a new server is not known yet, so it is accepted. A key that has changed is still refused.
    ansible_ssh_extra_args: -o StrictHostKeyChecking=accept-new
  block:
    # ProxyJump ignores the option above. So connect to each bastion first, to record its host key.
    - name: Wait for SSH on the bastions
      ansible.builtin.wait_for_connection:
        timeout: "{{ inventory_wait_seconds }}"
      when: slipway_role == 'bastion'

    - name: Wait for SSH
      ansible.builtin.wait_for_connection:
        timeout: "{{ inventory_wait_seconds }}"
      when: slipway_role != 'bastion'

    - name: Wait for cloud-init
      ansible.builtin.raw: if command -v cloud-init >/dev/null; then cloud-init status --wait --long; fi
      register: inventory_cloud_init
      timeout: "{{ inventory_wait_seconds }}"
      changed_when: false
      # The exit status 2 means that cloud-init finished with warnings.
      failed_when: inventory_cloud_init.rc | default(1) not in [0, 2]
