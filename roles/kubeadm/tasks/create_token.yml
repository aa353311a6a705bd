---
- name: Create a join token
  slipway.cloud.kubeadm_token:
    control_plane: "{{ kubeadm_token_for_control_plane }}"
    stale_nodes: "{{ kubeadm_stale_nodes }}"
  register: kubeadm_token
  no_log: true
  failed_when: false  # no_log would hide the reason, so the next task reports it

- name: Say why no join token was created
  ansible.builtin.fail:
    msg: "Server {{ kubeadm_server_name }}: it could not create a join token. {{ kubeadm_token.msg | default('') }}"
  when: kubeadm_token.credentials is not defined and not ansible_check_mode
