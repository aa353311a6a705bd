---
- name: List the control-plane servers
  slipway.cloud.control_plane_info:
    cluster_file: "{{ lookup('slipway.cloud.cluster_file') }}"
  register: kubernetes_access_listed

- name: Add the control-plane servers to the inventory
  slipway.cloud.add_members:
    cluster: "{{ kubernetes_access_listed.cluster }}"
    private_key_file: "{{ kubernetes_access_listed.private_key_file }}"
    groups: [kubernetes_access_servers]
    usual_groups: false
  register: kubernetes_access_added

- name: Examine the control-plane servers
  ansible.builtin.import_tasks: read_servers.yml

- name: Examine them again, because the work of an earlier run has just ended
  ansible.builtin.include_tasks: read_servers.yml
  when: kubernetes_access_examined.results | selectattr('has_waited', 'defined') | selectattr('has_waited') is truthy

- name: Choose a server that serves the cluster
  ansible.builtin.set_fact:
    kubernetes_access_result: >-
      {{ kubernetes_access_listed | slipway.cloud.examined_control_plane(kubernetes_access_examined.results, hostvars) }}

- name: Say why no server serves the cluster
  ansible.builtin.fail:
    msg: "{{ kubernetes_access_result.problem }}"
  when: kubernetes_access_required | bool and kubernetes_access_result.problem is truthy

- name: Read the kubeconfig
  ansible.builtin.include_tasks: login.yml
  when:
    - kubernetes_access_needs_api | bool and kubernetes_access_result.primary is truthy
    - lookup('slipway.cloud.cluster_file').slipway_kubeconfig | default(none) is falsy
