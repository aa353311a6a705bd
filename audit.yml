---
- name: Run the collection's audit playbook from this checkout
  ansible.builtin.import_playbook: playbooks/audit.yml
