---
- name: Run the collection's backup playbook from this checkout
  ansible.builtin.import_playbook: playbooks/backup.yml
