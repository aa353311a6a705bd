---
- name: Mark the workflow as failed
  hosts: localhost
  connection: local
  gather_facts: false
  tasks:
    - name: Report the earlier failure
      ansible.builtin.fail:
        msg: >-
          An earlier step of this workflow failed, was denied or timed out. Its output has the cause.
          The throw-away cluster has been removed.
