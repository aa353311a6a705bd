---
- name: Run the collection's teardown playbook from this checkout
  ansible.builtin.import_playbook: playbooks/teardown.yml
