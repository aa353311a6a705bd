---
# These tasks run on the nodes, and on the cluster hosts. A cluster host is localhost, or a host of slipway_clusters.
- name: Install Kubernetes
  become: "{{ install_is_node }}"
  connection: "{{ 'ssh' if install_is_node else 'local' }}"
  vars:
    install_is_node: "{{ kubernetes_cluster_host is defined }}"
    ansible_python_interpreter: "{{ '/usr/bin/python3' if install_is_node else ansible_playbook_python }}"
    ansible_pipelining: true
    install_host: "{{ kubernetes_cluster_host | default(inventory_hostname) }}"
    # A cluster host that has failed, for example because the plan was refused, stops all its nodes.
    install_goes_on: "{{ install_host in ansible_play_hosts }}"
    install_plan: "{{ hostvars[install_host].kubernetes_plan }}"
    install_settings: "{{ hostvars[install_host].kubernetes_settings }}"
    install_etcd_folder: "{{ install_settings.kubeadm.etcd.local.dataDir | default('/var/lib/etcd', true) }}"
    install_cluster: "{{ provision_plan | slipway.cloud.outcome(kubernetes_cloud_results + [kubernetes_record | default({})]) }}"
    install_node: "{{ install_plan.hosts[inventory_hostname] }}"
    # A server that has failed is left out, so that nobody waits for it. In check mode, the plan lists new servers.
    install_nodes: "{{ install_plan.nodes | selectattr('host', 'in', ansible_play_hosts) | map(attribute='node') }}"
    install_steps: "{{ install_node.steps if install_is_node and install_goes_on else [] }}"
    install_is_primary: "{{ install_goes_on and inventory_hostname == install_plan.primary }}"
  block:
    - name: Plan
      ansible.builtin.import_tasks: plan.yml

    - name: Install new servers, and change running nodes
      ansible.builtin.include_tasks: changes.yml
      when: install_goes_on and (install_plan.has_changes or install_plan.reconfigure.nodes is truthy)

    - name: Set up the cluster
      ansible.builtin.include_tasks: cluster.yml
      when: install_is_primary and not (ansible_check_mode and install_plan.is_new)

    - name: Report
      ansible.builtin.include_tasks: report.yml
      when: not install_is_node
