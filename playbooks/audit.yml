---
- name: Audit
  hosts: "{{ 'slipway_clusters' if 'slipway_clusters' in groups else 'localhost' }}"
  # Each cluster of a fleet goes at its own pace, and keeps its fork until it is done.
  strategy: host_pinned
  connection: local
  gather_facts: false
  vars:
    # The SDKs are installed beside Ansible, not in whichever Python it would discover.
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  roles:
    - {role: slipway.cloud.fleet, fleet_action: limits}
    - slipway.cloud.audit
