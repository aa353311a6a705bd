---
- name: Add the new servers to the inventory
  slipway.cloud.add_members:
    cluster: "{{ roll_cluster }}"
    private_key_file: "{{ roll_plan.cluster_file.slipway_ssh.private_key_file }}"
    usual_groups: false
  register: roll_added

- name: Wait for SSH and cloud-init
  slipway.cloud.wait_for_server:
    # Without user data, the error comes from the image or the cloud's vendor data, and the user cannot correct it.
    cloud_init_error: "{{ 'fail' if roll_batch.kubernetes.has_user_data | default(false) else 'warn' }}"
  delegate_to: "{{ roll_host }}"
  connection: ssh
  loop: "{{ roll_new_hosts }}"
  loop_control:
    loop_var: roll_host
  # A bastion through which no server is reached may not admit this machine.
  when: >-
    roll_batch.role != 'bastion'
    or roll_added.hosts | map('extract', hostvars) | selectattr('slipway_bastion_address', 'defined') | list is truthy
