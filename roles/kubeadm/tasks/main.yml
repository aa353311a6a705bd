---
- name: Run kubeadm
  slipway.cloud.kubeadm_node:
    configuration: "{{ kubeadm_configuration }}"
    credentials: "{{ hostvars[kubeadm_token_host].kubeadm_token.credentials | default(omit) }}"
    etcd_folder: "{{ kubeadm_etcd_folder }}"
    settings: "{{ kubeadm_settings }}"
