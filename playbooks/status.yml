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
    - {role: slipway.cloud.operation, operation_goal: status}

# One play has the servers and the hosts that stand for their clusters, so that one cluster cannot stop the others.
- name: Show the cluster's status
  hosts: "{{ ['slipway_clusters' if 'slipway_clusters' in groups else 'localhost'] + groups.keys() | select('eq', 'kubernetes_nodes') | list }}"
  strategy: linear  # each step must end on all servers before the next one begins
  gather_facts: false
  vars_files: [vars/operation.yml]
  tasks:
    - name: Show the cluster's status
      become: "{{ operation_is_node }}"
      connection: "{{ 'ssh' if operation_is_node else 'local' }}"
      module_defaults:
        slipway.cloud.node_info: {timeout: 5}  # an API server that does not answer is reported, not waited for
      block:
        - name: Examine the servers
          ansible.builtin.import_tasks: tasks/operation/examine.yml

        - name: Report
          ansible.builtin.import_tasks: tasks/operation/status.yml
          when: not operation_is_node
