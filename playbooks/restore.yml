---
- name: Find the cluster's servers
  hosts: "{{ 'slipway_clusters' if 'slipway_clusters' in groups else 'localhost' }}"
  # The clusters of a fleet do not wait for each other. Each keeps its fork until it is done.
  strategy: host_pinned
  connection: local
  gather_facts: false
  vars:
    # The SDKs are installed beside Ansible, not in whichever Python it would discover.
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  roles:
    - {role: slipway.cloud.operation, operation_goal: restore}
  tasks:
    - name: Verify the backup
      slipway.cloud.backup_file:
        state: verified
        cluster_file: "{{ lookup('slipway.cloud.cluster_file') }}"
      register: restore_file

# Each play has the servers and the hosts that stand for their clusters, so that one cluster cannot stop the others.
- name: Plan the restore, and create the missing servers
  hosts: "{{ ['slipway_clusters' if 'slipway_clusters' in groups else 'localhost'] + groups.keys() | select('eq', 'kubernetes_nodes') | list }}"
  strategy: linear  # each step must end on all servers before the next one begins
  gather_facts: false
  vars_files: [vars/operation.yml]
  tasks:
    - name: Plan the restore, and create the missing servers
      become: "{{ operation_is_node }}"
      connection: "{{ 'ssh' if operation_is_node else 'local' }}"
      block:
        - name: Examine the servers that exist
          ansible.builtin.import_tasks: tasks/operation/examine.yml
          vars:
            # A run that was killed may have created the server a moment ago.
            operation_wait_seconds: "{{ 600 if slipway_booting else 30 }}"

        - name: Plan the restore
          ansible.builtin.import_tasks: tasks/restore/plan.yml
          when: not operation_is_node

        - name: Create the missing servers
          ansible.builtin.include_tasks: tasks/restore/cloud.yml
          when: not operation_is_node and not ansible_check_mode

# A play cannot gain hosts, so the new servers need another one.
- name: Restore the cluster
  hosts: "{{ ['slipway_clusters' if 'slipway_clusters' in groups else 'localhost'] + groups.keys() | select('eq', 'kubernetes_nodes') | list }}"
  strategy: linear  # each step must end on all servers before the next one begins
  gather_facts: false
  vars_files: [vars/operation.yml]
  vars:
    restore_tasks: "{{ hostvars[operation_host].restore_plan }}"
    # A control-plane server that has failed may still run with the old data, so it stops the whole restore.
    restore_goes_on: "{{ operation_goes_on and restore_tasks.control_plane is subset(ansible_play_hosts) }}"
    restore_is_first: "{{ restore_goes_on and inventory_hostname == restore_tasks.first }}"
  tasks:
    - name: Restore the cluster
      become: "{{ operation_is_node }}"
      connection: "{{ 'ssh' if operation_is_node else 'local' }}"
      when: not ansible_check_mode and operation_goes_on
      block:
        - name: Examine the new servers
          ansible.builtin.include_tasks: tasks/restore/new_servers.yml
          when: hostvars[operation_host].operation_cloud.plan | length > 0

        - name: Start the control plane from the backup
          ansible.builtin.import_tasks: tasks/restore/servers.yml

        - name: Join the other servers
          ansible.builtin.include_tasks: tasks/kubernetes/main.yml

        - name: Finish the restore
          ansible.builtin.import_tasks: tasks/restore/finish.yml
