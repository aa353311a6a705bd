---
# This needs no Python, which an unsupported system may lack.
- name: Look at the server
  ansible.builtin.raw: sh -c {{ lookup('ansible.builtin.file', 'look.sh') | quote }}
  register: kubernetes_host_look
  check_mode: false
  changed_when: false

- name: Decide what the server needs
  ansible.builtin.set_fact:
    kubernetes_host_setup: >-
      {{ kubernetes_host_kubernetes | slipway.cloud.host_setup(
           kubernetes_host_name, kubernetes_host_look.stdout_lines, control_plane=kubernetes_host_control_plane | bool,
           mounts=kubernetes_host_mounts, architecture=kubernetes_host_architecture | default(none)) }}

- name: Refuse a server or a setting that cannot work
  ansible.builtin.fail:
    msg: "{{ kubernetes_host_setup.problem }}"
  when: kubernetes_host_setup.problem is defined

- name: Say that the server would be prepared
  ansible.builtin.debug:
    msg: "{{ kubernetes_host_name }} would get containerd, the Kubernetes programs and their settings."
  when: ansible_check_mode and not kubernetes_host_setup.is_current
  changed_when: true

- name: Prepare the server
  ansible.builtin.import_tasks: prepare.yml
  when: not ansible_check_mode
