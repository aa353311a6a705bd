---
- name: Read the name of the server's system
  ansible.builtin.raw: sh -c '. /etc/os-release; echo "${PRETTY_NAME:-$(uname -s)}"'
  become: false
  check_mode: false
  register: kubernetes_node_system
  changed_when: false
  failed_when: false

- name: Refuse the server
  ansible.builtin.fail:
    msg: >-
      Server {{ inventory_hostname }}: it runs {{ kubernetes_node_system.stdout | trim or 'an unknown system' }}, and
      Ansible cannot run a module there. Kubernetes is installed only on Debian and Ubuntu, with /usr/bin/python3, and
      as root or with sudo. Ansible reports: {{ kubernetes_node_info.msg }}
      {{ kubernetes_node_info.module_stderr | default('') | truncate(500) }}
