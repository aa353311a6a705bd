---
- name: Adjust the firewalls to the members
  slipway.cloud.firewall:
    approved_plan: "{{ roll_plan.binding_plan }}"
    step: "{{ roll_steps.firewall }}"
  when: "'firewall' in roll_steps"
  register: roll_firewall

- name: Adjust the API's load balancer to the members
  slipway.cloud.load_balancer:
    approved_plan: "{{ roll_plan.binding_plan }}"
    step: "{{ roll_steps.load_balancer }}"
  when: "'load_balancer' in roll_steps"
  register: roll_balancer

- name: Record the adjustments
  ansible.builtin.set_fact:
    roll_task_results: "{{ roll_task_results + [roll_firewall, roll_balancer] }}"
