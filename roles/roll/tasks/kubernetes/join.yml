---
# The plan has checked the roles' variables. Checking them again would cost a task for each role and server.
- name: Join the new servers
  vars:
    roll_cluster: "{{ roll_plan | slipway.cloud.outcome(roll_task_results + [roll_started | combine({'plan': []})]) }}"
    roll_new_hosts: >-
      {{ roll_added.hosts | map('extract', hostvars) | selectattr('slipway_name', 'in', roll_batch.joining)
         | map(attribute='inventory_hostname') }}
  block:
    - name: Add the new servers to the inventory
      slipway.cloud.add_members:
        cluster: "{{ roll_cluster }}"
        private_key_file: "{{ roll_plan.cluster_file.slipway_ssh.private_key_file }}"
        usual_groups: false
      register: roll_added

    - name: Wait for SSH and cloud-init
      slipway.cloud.wait_for_server:
        # Without user data, the error comes from the image or the cloud's vendor data, and the user cannot correct it.
        cloud_init_error: "{{ 'fail' if roll_batch.kubernetes.has_user_data else 'warn' }}"
      delegate_to: "{{ roll_host }}"
      connection: ssh
      loop: "{{ roll_new_hosts }}"
      loop_control:
        loop_var: roll_host

    - name: Examine the control plane
      ansible.builtin.import_tasks: examine.yml

    - name: Plan the joins
      ansible.builtin.import_tasks: plan_joins.yml

    - name: Mount the volumes
      ansible.builtin.include_tasks: mount.yml
      loop: "{{ roll_servers.hosts | list }}"
      loop_control:
        loop_var: roll_host
      when: "'mount' in roll_servers.hosts[roll_host].steps"

    # A volume that an earlier server has used shows its data only now.
    - name: Plan the joins again
      ansible.builtin.include_tasks: plan_joins.yml
      when: "'mount' in roll_servers.steps"

    - name: Install containerd and Kubernetes, and join one server after the other
      ansible.builtin.include_tasks: join_server.yml
      loop: "{{ roll_servers.hosts | list }}"
      loop_control:
        loop_var: roll_host
      when: roll_servers.hosts[roll_host].steps | length > 0

- name: Finish the joins
  delegate_to: "{{ roll_servers.primary }}"
  connection: ssh
  become: true
  vars:
    ansible_python_interpreter: /usr/bin/python3
    ansible_pipelining: true
  block:
    - name: Delete the join token
      ansible.builtin.include_role: {name: slipway.cloud.kubeadm, tasks_from: delete_token, rolespec_validate: false}
      when: roll_servers.has_joins or roll_servers.has_old_tokens

    - name: Set labels and taints
      slipway.cloud.kubernetes_nodes:
        nodes: "{{ roll_servers.nodes }}"
        wait: false
