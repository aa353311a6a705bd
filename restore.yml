---
- name: Run the collection's restore playbook from this checkout
  ansible.builtin.import_playbook: playbooks/restore.yml
