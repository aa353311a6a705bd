---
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
