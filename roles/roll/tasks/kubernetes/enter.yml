---
- name: Add the new server to the API's load balancer
  slipway.cloud.instance_group:
    approved_plan: "{{ roll_plan.binding_plan }}"
    roll_step: "{{ roll_batch.steps.enter }}"
  register: roll_entered

- name: Record the new backend
  ansible.builtin.set_fact:
    roll_task_results: "{{ roll_task_results + [{'plan': roll_entered.plan}] }}"

- name: Wait until the load balancer sends requests to the new server
  slipway.cloud.wait_for_control_plane:
  delegate_to: "{{ roll_host }}"
  connection: ssh
  become: true
  vars:
    ansible_python_interpreter: /usr/bin/python3
    ansible_pipelining: true
  loop: "{{ roll_servers.hosts | list }}"
  loop_control:
    loop_var: roll_host
