---
- name: Delete the join token
  slipway.cloud.kubeadm_token:
    state: absent
  register: kubeadm_token  # this also takes the secrets out of the server's variables
