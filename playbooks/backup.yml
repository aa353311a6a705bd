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
    - {role: slipway.cloud.operation, operation_goal: backup}

# One play has the servers and the hosts that stand for their clusters, so that one cluster cannot stop the others.
- name: Back up the cluster
  hosts: "{{ ['slipway_clusters' if 'slipway_clusters' in groups else 'localhost'] + groups.keys() | select('eq', 'kubernetes_nodes') | list }}"
  strategy: linear  # each step must end on all servers before the next one begins
  gather_facts: false
  vars_files: [vars/operation.yml]
  tasks:
    - name: Examine the control plane
      become: true
      connection: ssh
      vars:
        operation_examines: "{{ slipway_role == 'control_plane' }}"
      block:
        - name: Examine the servers
          ansible.builtin.import_tasks: tasks/operation/examine.yml

    - name: Back up the cluster
      when: not operation_is_node
      become: false
      connection: local
      block:
        - name: Plan the backup
          slipway.cloud.backup_plan:
            cluster: "{{ operation_cloud }}"
            cluster_file: "{{ lookup('slipway.cloud.cluster_file') }}"
          register: backup_plan

        - name: Show the plan
          slipway.cloud.show:
            lines: "{{ backup_plan.lines + (backup_plan | slipway.cloud.next_steps(inventory_hostname) if ansible_check_mode else []) }}"

        - name: Write the backup, and verify it
          slipway.cloud.backup_file:
            state: written
            cluster_file: "{{ lookup('slipway.cloud.cluster_file') }}"
          delegate_to: "{{ backup_plan.server | default(inventory_hostname) }}"
          connection: ssh
          become: true
          vars:
            ansible_python_interpreter: /usr/bin/python3
          when: not ansible_check_mode
          register: backup_result
          no_log: true
          failed_when: false  # no_log would hide the reason, so the next task reports it

        - name: Say why no backup was written
          ansible.builtin.fail:
            msg: "No backup was written, and an earlier one is unchanged. {{ backup_result.msg | default('') }}"
          when: not ansible_check_mode and backup_result.backup is not defined

        - name: Show the result
          slipway.cloud.show:
            lines: "{{ backup_result.summary }}"
          when: not ansible_check_mode

        - name: Publish the result
          ansible.builtin.import_role:
            name: slipway.cloud.artifacts
          vars:
            artifacts_action: backup
            artifacts_result: >-
              {{ backup_plan if ansible_check_mode
                 else {'cluster': operation_cloud.cluster, 'provider': operation_cloud.provider, 'place': operation_cloud.place,
                       'summary': backup_result.summary, 'backup': backup_result.backup} }}
