---
- name: Provision
  hosts: "{{ 'slipway_clusters' if 'slipway_clusters' in groups else 'localhost' }}"
  # The clusters of a fleet do not wait for each other. Each keeps its fork until it is done.
  strategy: host_pinned
  connection: local
  gather_facts: false
  vars:
    # The SDKs are installed beside Ansible, not in whichever Python it would discover.
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    provision_shows_result_later: true
    inventory_shows_result_later: true
  roles:
    - slipway.cloud.fleet
    - slipway.cloud.provision
  tasks:
    # The roles' text comes after all other tasks, so that the run ends with it.
    - name: Fill the inventory, and show the result
      block:
        - name: Fill the inventory
          ansible.builtin.import_role:
            name: slipway.cloud.inventory
      always:
        - name: Show the plan or the cluster
          ansible.builtin.import_role:
            name: slipway.cloud.provision
            tasks_from: show

    - name: Show how to use the inventory file
      ansible.builtin.import_role:
        name: slipway.cloud.inventory
        tasks_from: show

- name: Wait for SSH and cloud-init, if asked to
  hosts: "{{ 'awaiting_ssh' if 'awaiting_ssh' in groups else '!all' }}"
  gather_facts: false
  tasks:
    - name: Wait
      ansible.builtin.import_role:
        name: slipway.cloud.inventory
        tasks_from: wait
