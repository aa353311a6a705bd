---
- name: Delete the join token
  slipway.cloud.kubeadm_token:
    state: absent
    stale_nodes: "{{ kubeadm_stale_nodes }}"
  register: kubeadm_token  # this also takes the secrets out of the server's variables
