---
- name: Roll one batch
  # The user's join and leave tasks get these defaults too, so they must not let a task delete a group or shrink the
  # control plane. The groups and the kubeconfig come from the file, since secrets are kept out of results.
  module_defaults:
    slipway.cloud.instance_group: >-
      {{ roll_plan.steps.instance_group | slipway.cloud.without_options(['prune', 'shrink_control_plane'])
         | combine({'groups': roll_file.slipway_groups, 'kubeconfig': roll_file.slipway_kubeconfig | default(none)}) }}
  block:
    - name: Drain the servers that are deleted first
      ansible.builtin.include_tasks: leave.yml
      vars:
        roll_drain: "{{ roll_batch.steps.drain_first }}"
      when: "'drain_first' in roll_batch.steps"

    - name: Start the batch that creates {{ roll_batch.joining | join(', ') }}
      slipway.cloud.instance_group:
        approved_plan: "{{ roll_plan.binding_plan }}"
        roll_step: "{{ roll_batch.steps.start }}"
      register: roll_started

    - name: Record the start
      ansible.builtin.set_fact:
        roll_task_results: "{{ roll_task_results + [{'plan': roll_started.plan}] }}"

    - name: Put the new servers in the inventory file
      ansible.builtin.import_tasks: inventory.yml
      vars:
        roll_latest: "{{ roll_started }}"

    - name: Let the new servers through the firewalls and the load balancer
      ansible.builtin.include_tasks: adjust_access.yml
      vars:
        roll_steps: "{{ roll_batch.steps }}"
      when: "'firewall' in roll_batch.steps or 'load_balancer' in roll_batch.steps or 'load_balancers' in roll_batch.steps"

    - name: Install Kubernetes on the new servers, and join them
      ansible.builtin.include_tasks: kubernetes/join.yml
      when: "'kubernetes' in roll_batch"

    - name: Wait for the new bastion, which every later run needs
      ansible.builtin.include_tasks: kubernetes/wait_for_ssh.yml
      when: "'waits_for_bastion' in roll_batch"

    - name: Run the join tasks
      ansible.builtin.include_tasks: "{{ roll_plan.cluster_file.slipway_join_tasks }}"
      vars:
        roll_members: >-
          {{ roll_started.instance_groups | map(attribute='members') | flatten
             | selectattr('name', 'in', roll_batch.joining) }}
      when: roll_batch.role != 'bastion' and roll_plan.cluster_file.slipway_join_tasks is not none

    - name: Wait for the new Nodes
      ansible.builtin.include_tasks: kubernetes/wait.yml
      when: "'kubernetes' in roll_batch"

    - name: Let the new server get requests for the API
      ansible.builtin.include_tasks: kubernetes/enter.yml
      when: "'enter' in roll_batch.steps"

    - name: Drain the replaced servers
      ansible.builtin.include_tasks: leave.yml
      vars:
        roll_drain: "{{ roll_batch.steps.drain_last }}"
      when: "'drain_last' in roll_batch.steps"

    - name: Wait for the new servers, and delete the replaced servers
      slipway.cloud.instance_group:
        approved_plan: "{{ roll_plan.binding_plan }}"
        roll_step: "{{ roll_batch.steps.finish }}"
      register: roll_finished

    - name: Record the batch
      ansible.builtin.set_fact:
        roll_task_results: "{{ roll_task_results + [roll_finished] }}"

    - name: Take the deleted servers out of the inventory file
      ansible.builtin.import_tasks: inventory.yml

    - name: Check etcd after the batch
      ansible.builtin.include_tasks: kubernetes/check_etcd.yml
      when: "'kubernetes' in roll_batch and roll_batch.role == 'control_plane'"
