---
- name: Audit
  hosts: "{{ 'slipway_clusters' if 'slipway_clusters' in groups else 'localhost' }}"
  connection: local
  gather_facts: false
  vars:
    # The SDKs are installed beside Ansible, not in whichever Python it would discover.
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  roles:
    - slipway.cloud.audit
