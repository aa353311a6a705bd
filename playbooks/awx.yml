---
- name: Load the definitions into AWX
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  tasks:
    - name: Check the settings
      ansible.builtin.validate_argument_spec:
        argument_spec:
          awx_organization: {type: str, required: true}
          awx_project_url: {type: str, required: true}
          awx_project_branch: {type: str}
          awx_project_credential: {type: str}
          awx_image: {type: str, required: true}
          awx_image_credential: {type: str}
          awx_credentials: {type: list, elements: str}
          awx_machine_credential: {type: str}
          awx_backup_credential: {type: str}
          awx_instance_group: {type: str}
          awx_fleet_file: {type: str}
          awx_accounts:
            type: list
            elements: dict
            options:
              provider: {type: str, required: true, choices: [openstack, digitalocean, scaleway]}
              region: {type: str}
              credential: {type: str, required: true}
              inventory: {type: str}

    - name: Read the definitions
      ansible.builtin.include_vars:
        dir: "{{ playbook_dir | realpath | dirname }}/awx/definitions"

    # Not imported, so that this playbook can be parsed where awx.awx is absent.
    - name: Load them
      ansible.builtin.include_tasks: tasks/load_awx.yml
