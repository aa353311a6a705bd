---
- name: Examine the servers
  slipway.cloud.node_info:
    private_ip: "{{ slipway_private_ip }}"
    devices: "{{ slipway_volumes | default([]) | map(attribute='device') | select }}"
    etcd_folder: "{{ install_etcd_folder }}"
  when: install_is_node
  register: kubernetes_node_info
  # Only a module that could not start has rc. The next task explains that.
  failed_when: kubernetes_node_info is failed and kubernetes_node_info.rc is not defined

- name: Say why a server cannot run modules
  ansible.builtin.include_tasks: no_python.yml
  when: kubernetes_node_info.rc is defined

- name: Recover from an interrupted change or from expired certificates
  ansible.builtin.include_tasks: reconfigure/recover.yml
  when: kubernetes_node_info.needs_recovery | default(false) and kubernetes_node_info.installed_as is truthy

- name: Plan the installation
  slipway.cloud.kubernetes_plan:
    cluster: "{{ install_cluster | combine({'region': provision_plan.saved_plan.region}) }}"
    cluster_file: "{{ lookup('slipway.cloud.cluster_file') }}"
    recorded: "{{ provision_plan.kubernetes.recorded }}"
    other_servers: "{{ provision_plan.kubernetes.other_servers }}"
  when: not install_is_node
  register: kubernetes_plan
