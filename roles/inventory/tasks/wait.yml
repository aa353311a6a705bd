---
- name: Wait for the servers
  vars:
    # Nobody can know a new server's key. One that has changed is still refused.
    ansible_ssh_extra_args: -o StrictHostKeyChecking=accept-new
  block:
    # A jump takes no options from the command line, so the bastion's key has to be known by then.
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
      # 2 means that it finished with warnings.
      failed_when: inventory_cloud_init.rc | default(1) not in [0, 2]
