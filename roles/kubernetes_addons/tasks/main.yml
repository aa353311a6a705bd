---
- name: Install the pod network and the addons
  slipway.cloud.kubernetes_addons:
    kubernetes: "{{ kubernetes_addons_kubernetes }}"
    cluster: "{{ kubernetes_addons_cluster }}"
    interface: "{{ kubernetes_addons_interface }}"
    kubeconfig: "{{ kubernetes_addons_kubeconfig }}"
    timeout: "{{ kubernetes_addons_timeout }}"
    installed: "{{ kubernetes_addons_installed or omit }}"
  register: kubernetes_addons_result

- name: Show what changes in the addons
  slipway.cloud.show:
    lines: "{{ kubernetes_addons_lines }}"
  vars:
    kubernetes_addons_lines: >-
      {{ ([] if kubernetes_addons_shows_result_later else kubernetes_addons_result.plan) + kubernetes_addons_result.notices }}
  when: kubernetes_addons_lines is truthy
