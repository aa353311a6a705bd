---
- name: Run the collection's roll playbook from this checkout
  ansible.builtin.import_playbook: playbooks/roll.yml
