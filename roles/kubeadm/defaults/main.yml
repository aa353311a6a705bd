---
kubeadm_server_name: "{{ inventory_hostname }}"
kubeadm_token_host: "{{ inventory_hostname }}"
kubeadm_etcd_folder: /var/lib/etcd
kubeadm_set_aside_as: ""
kubeadm_settings: {}
kubeadm_token_for_control_plane: false
kubeadm_stale_nodes: {}
