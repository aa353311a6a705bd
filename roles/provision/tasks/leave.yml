---
- name: Drain the control-plane servers that leave
  slipway.cloud.node_drain:
    nodes: "{{ provision_plan.kubernetes.drained }}"
    kubeconfig: "{{ provision_file.slipway_kubeconfig }}"
    kube_context: "{{ provision_file.slipway_kube_context | default(omit, true) }}"
    timeout: "{{ provision_plan.cluster_file.slipway_drain_timeout }}"
  when: provision_plan.kubernetes.drained is truthy

- name: Take the servers out of the control plane, one at a time
  ansible.builtin.include_role:
    name: slipway.cloud.kubeadm
    tasks_from: leave
    rolespec_validate: false
  vars:
    kubeadm_staying_host: "{{ provision_plan.kubernetes.staying_host }}"
    kubeadm_leaving_host: "{{ provision_leaving.host }}"
    kubeadm_leaving_member: "{{ provision_leaving.member }}"
    kubeadm_leaving_name: "{{ provision_leaving.name }}"
  loop: "{{ provision_plan.kubernetes.leaving }}"
  loop_control:
    loop_var: provision_leaving
    label: "{{ provision_leaving.name }}"
