---
- name: Run the collection's status playbook from this checkout
  ansible.builtin.import_playbook: playbooks/status.yml
