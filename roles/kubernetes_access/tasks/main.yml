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
  slipway.cloud.node_info:
    private_ip: "{{ hostvars[kubernetes_access_host].slipway_private_ip | default('') }}"
    etcd_folder: "{{ kubernetes_access_listed.etcd_folder }}"
    timeout: "{{ kubernetes_access_wait_seconds }}"
  delegate_to: "{{ kubernetes_access_host }}"
  connection: ssh
  become: true
  vars:
    ansible_python_interpreter: /usr/bin/python3
    ansible_pipelining: true
  loop: >-
    {{ kubernetes_access_added.hosts | map('extract', hostvars) | selectattr('slipway_role', 'eq', 'control_plane')
       | map(attribute='inventory_hostname') }}
  loop_control:
    loop_var: kubernetes_access_host
  when: hostvars[kubernetes_access_host].slipway_status != 'stopped'
  register: kubernetes_access_examined
  # The other servers may serve the cluster. If none does, a later task gives all the reasons.
  ignore_unreachable: true
  failed_when: false

- name: Choose a server that serves the cluster
  ansible.builtin.set_fact:
    kubernetes_access: >-
      {{ kubernetes_access_listed | slipway.cloud.examined_control_plane(kubernetes_access_examined.results, hostvars) }}

- name: Say why no server serves the cluster
  ansible.builtin.fail:
    msg: "{{ kubernetes_access.problem }}"
  when: kubernetes_access_required | bool and kubernetes_access.problem is truthy

- name: Read the kubeconfig
  ansible.builtin.include_tasks: login.yml
  when:
    - kubernetes_access_needs_api | bool and kubernetes_access.primary is truthy
    - lookup('slipway.cloud.cluster_file').slipway_kubeconfig | default(none) is falsy
