---
- name: Join {{ roll_host }}
  delegate_to: "{{ roll_host }}"
  connection: ssh
  become: true
  vars:
    ansible_python_interpreter: /usr/bin/python3
    ansible_pipelining: true
    roll_node: "{{ roll_servers.hosts[roll_host] }}"
  block:
    - name: Install containerd and Kubernetes on {{ roll_host }}
      ansible.builtin.include_role: {name: slipway.cloud.kubernetes_host, rolespec_validate: false}
      vars:
        kubernetes_host_name: "{{ roll_host }}"
        kubernetes_host_kubernetes: "{{ roll_file.slipway_kubernetes | combine({'version': roll_servers.version}) }}"
        kubernetes_host_control_plane: "{{ roll_node.is_control_plane }}"
        kubernetes_host_mounts: "{{ roll_node.volumes | map(attribute='mount') }}"
      when: "'prepare' in roll_node.steps"

    # Each server gets its own token, because a large batch can take longer than a token lasts.
    - name: Create a join token
      delegate_to: "{{ roll_servers.primary }}"
      when: roll_node.configuration | length > 0
      block:
        - name: Create a join token for {{ roll_host }}
          ansible.builtin.include_role: {name: slipway.cloud.kubeadm, tasks_from: create_token, rolespec_validate: false}
          vars:
            kubeadm_server_name: "{{ roll_servers.primary }}"
            kubeadm_token_for_control_plane: "{{ roll_node.is_control_plane }}"
            kubeadm_stale_nodes: "{{ roll_servers.stale_nodes }}"

    - name: Run kubeadm on {{ roll_host }}
      ansible.builtin.include_role: {name: slipway.cloud.kubeadm, rolespec_validate: false}
      vars:
        kubeadm_configuration: "{{ roll_node.configuration | slipway.cloud.kubeadm_overrides(roll_file.slipway_kubernetes) }}"
        kubeadm_etcd_folder: "{{ roll_servers.etcd_folder }}"
        kubeadm_set_aside_as: "{{ roll_node.set_aside_as }}"
        kubeadm_settings: "{{ roll_servers.settings }}"
      when: roll_node.configuration | length > 0

- name: Say where the old etcd data is
  slipway.cloud.show:
    lines:
      - The old etcd data on {{ roll_host }} was set aside as {{ roll_servers.hosts[roll_host].set_aside_as }}.
      - Delete it when you no longer need it.
  when: roll_servers.hosts[roll_host].set_aside_as is truthy
