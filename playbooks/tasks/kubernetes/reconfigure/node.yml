---
- name: Note which node is being changed
  ansible.builtin.set_fact:
    kubernetes_changing_node: "{{ install_change.name }}"

- name: Replace the kubelet's client certificate
  ansible.builtin.include_tasks: kubelet_certificate.yml
  when: "'kubelet_client' in install_change.renewals"

- name: Change containerd and the programs
  ansible.builtin.include_tasks: host.yml
  when: "'host' in install_change.changes"

- name: Apply the change, and wait until the node works again on {{ install_change.name }}
  slipway.cloud.node_configuration:
    step: apply
    request: "{{ install_change | slipway.cloud.node_request(install_settings) }}"
  delegate_to: "{{ install_change.host }}"
