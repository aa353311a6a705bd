---
- name: Run the collection's provision playbook from this checkout
  ansible.builtin.import_playbook: playbooks/provision.yml
