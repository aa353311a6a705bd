---
- name: Run kubeadm
  slipway.cloud.kubeadm_node:
    configuration: "{{ kubeadm_configuration | to_json }}"
    credentials: "{{ hostvars[kubeadm_token_host].kubeadm_token[kubeadm_credentials_key] | default(omit) }}"
    etcd_folder: "{{ kubeadm_etcd_folder }}"
    set_aside_as: "{{ kubeadm_set_aside_as or omit }}"
    settings: "{{ kubeadm_settings }}"
  vars:
    kubeadm_credentials_key: "{{ 'control_plane_credentials' if 'controlPlane' in kubeadm_configuration[0] else 'credentials' }}"
