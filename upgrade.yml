---
- name: Run the collection's upgrade playbook from this checkout
  ansible.builtin.import_playbook: playbooks/upgrade.yml
