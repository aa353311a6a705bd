---
# Both tasks register the same variable, so that only one copy of the key is kept. A fact could reach a fact cache.
- name: Read the administrator's kubeconfig
  ansible.builtin.slurp:
    src: /etc/kubernetes/admin.conf
  delegate_to: "{{ kubernetes_access_result.primary }}"
  connection: ssh
  become: true
  vars:
    ansible_python_interpreter: /usr/bin/python3
    ansible_pipelining: true
  register: kubernetes_access_login
  no_log: true

- name: Check that this machine reaches the Kubernetes API
  slipway.cloud.kubernetes_login:
    cluster: "{{ kubernetes_access_listed.cluster }}"
    admin_conf: "{{ kubernetes_access_login.content | b64decode }}"
  register: kubernetes_access_login
  no_log: true

- name: Keep why this machine cannot reach the Kubernetes API
  ansible.builtin.set_fact:
    kubernetes_access_result: "{{ kubernetes_access_result | combine({'api_problem': kubernetes_access_login.problem}) }}"
  when: kubernetes_access_login.problem is truthy

- name: Say why this machine cannot reach the Kubernetes API
  ansible.builtin.fail:
    msg: "{{ kubernetes_access_result.api_problem }}"
  when: kubernetes_access_required | bool and kubernetes_access_result.api_problem is truthy
