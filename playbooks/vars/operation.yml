---
# The variables of the second play of upgrade.yml, backup.yml, restore.yml and status.yml. That play runs on the nodes
# and on the cluster hosts. A cluster host is localhost, or a host of slipway_clusters.
operation_is_node: "{{ kubernetes_cluster_host is defined }}"
operation_host: "{{ kubernetes_cluster_host | default(inventory_hostname) }}"
# A cluster host that has failed, for example because the plan was refused, stops all its nodes.
operation_goes_on: "{{ operation_host in ansible_play_hosts }}"
operation_settings: "{{ hostvars[operation_host].kubernetes_settings }}"
operation_etcd_folder: "{{ operation_settings.kubeadm.etcd.local.dataDir | default('/var/lib/etcd', true) }}"
ansible_python_interpreter: "{{ '/usr/bin/python3' if operation_is_node else ansible_playbook_python }}"
ansible_pipelining: true
