---
- name: Examine the new servers
  when: operation_is_node and kubernetes_node_info.state is not defined
  block:
    - name: Wait for SSH and cloud-init
      slipway.cloud.wait_for_server:
        running_timeout: 30
        cloud_init_error: warn
      become: false

    - name: Examine the server
      slipway.cloud.node_info:
        private_ip: "{{ slipway_private_ip }}"
        etcd_folder: "{{ operation_etcd_folder }}"
      register: restore_node_info

    # A task that is skipped would overwrite a variable that it registers.
    - name: Keep what was found
      ansible.builtin.set_fact:
        kubernetes_node_info: "{{ restore_node_info }}"

- name: Plan again with the new servers' addresses
  slipway.cloud.restore_plan:
    cluster: "{{ restore_cloud }}"
    cluster_file: "{{ lookup('slipway.cloud.cluster_file') }}"
    backup: "{{ restore_file.backup }}"
  when: not operation_is_node
  register: restore_plan
