---
# A kubelet whose certificate has expired cannot ask the API for a new one.
- name: Sign a client certificate for the kubelet
  slipway.cloud.node_configuration:
    step: sign
    request: "{{ install_change | slipway.cloud.node_request(install_settings) }}"
  register: kubernetes_signed
  no_log: true
  failed_when: false  # no_log would hide the reason, so the next task reports it

- name: Say why no certificate was signed
  ansible.builtin.fail:
    msg: "{{ inventory_hostname }} could not sign a certificate for the kubelet. {{ kubernetes_signed.msg | default('') }}"
  when: kubernetes_signed.kubelet_certificate is not defined

- name: Give the kubelet its new certificate
  slipway.cloud.node_configuration:
    step: store
    request: "{{ install_change | slipway.cloud.node_request(install_settings) }}"
    kubelet_certificate: "{{ kubernetes_signed.kubelet_certificate }}"
  delegate_to: "{{ install_change.host }}"
  register: kubernetes_signed  # this also takes the key out of the server's variables
