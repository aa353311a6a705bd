---
- name: Check etcd before a server leaves
  ansible.builtin.include_tasks: kubernetes/before_leaving.yml
  when: "'kubernetes' in roll_batch and roll_batch.role == 'control_plane'"

- name: Drain the servers when enough others are Ready
  slipway.cloud.instance_group:
    approved_plan: "{{ roll_plan.binding_plan }}"
    roll_step: "{{ roll_drain }}"
  register: roll_drained

- name: Record the drain
  ansible.builtin.set_fact:
    roll_task_results: "{{ roll_task_results + [{'plan': roll_drained.plan}] }}"

- name: Run the leave tasks
  # The value is the absolute path of the user's own file, or else the name kubeadm or k3s.
  ansible.builtin.include_tasks: "{{ roll_leave if roll_leave is abs else 'leave_' ~ roll_leave ~ '.yml' }}"
  vars:
    roll_leave: "{{ roll_plan.cluster_file.slipway_leave_tasks }}"
    roll_members: >-
      {{ roll_drained.instance_groups | map(attribute='members') | flatten
         | selectattr('id', 'in', roll_drain.drain) }}
  # With slipway_kubernetes, the next task does all that the tasks for kubeadm would do.
  when: roll_leave is not none and (roll_leave is abs or 'kubernetes' not in roll_batch)

- name: Take the servers out of the control plane and etcd
  ansible.builtin.include_role: {name: slipway.cloud.kubeadm, tasks_from: leave, rolespec_validate: false}
  vars:
    kubeadm_leaving_name: "{{ roll_leaving.name }}"
    kubeadm_leaving_member: "{{ roll_leaving.address }}"
    kubeadm_leaving_host: "{{ roll_leaving.host }}"
    kubeadm_staying_host: "{{ roll_servers.primary }}"
  loop: "{{ roll_servers.leaving if 'kubernetes' in roll_batch and roll_batch.role == 'control_plane' else [] }}"
  loop_control:
    loop_var: roll_leaving
    label: "{{ roll_leaving.name }}"
