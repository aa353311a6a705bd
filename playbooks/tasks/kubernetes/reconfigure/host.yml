---
- name: Keep copies of containerd's files
  slipway.cloud.node_configuration:
    step: begin
    request: "{{ install_change | slipway.cloud.node_request(install_settings) }}"
  delegate_to: "{{ install_change.host }}"

- name: Change containerd and the programs
  block:
    - name: Prepare the node again
      ansible.builtin.include_role:
        name: slipway.cloud.kubernetes_host
        rolespec_validate: false
        apply:
          delegate_to: "{{ install_change.host }}"
      vars:
        kubernetes_host_name: "{{ install_change.name }}"
        kubernetes_host_kubernetes: "{{ install_settings | combine({'version': install_change.version}) }}"
        kubernetes_host_control_plane: "{{ install_change.is_control_plane }}"
        kubernetes_host_mounts: "{{ install_change.mounts }}"
  rescue:
    - name: Put containerd's earlier files back
      slipway.cloud.node_configuration:
        step: undo
        request: "{{ install_change | slipway.cloud.node_request(install_settings) }}"
      delegate_to: "{{ install_change.host }}"

    - name: Stop at this node
      ansible.builtin.fail:
        msg: >-
          {{ ansible_failed_result.stderr_lines | default([]) | first | default(ansible_failed_result.msg) }}
          containerd has its earlier files again.
