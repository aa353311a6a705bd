---
# The plan has checked the roles' variables. Checking them again would cost a task for each role and server.
- name: Wait for the new servers
  ansible.builtin.import_tasks: wait_for_ssh.yml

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
