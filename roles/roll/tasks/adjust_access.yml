---
- name: Give the private servers their NAT gateway
  slipway.cloud.network:
    approved_plan: "{{ roll_plan.binding_plan }}"
    step: "{{ roll_steps.network | slipway.cloud.without_options(['pod_cidrs']) }}"
  when: "'network' in roll_steps"
  register: roll_network

- name: Attach the floating IPs to their groups
  slipway.cloud.floating_ip:
    approved_plan: "{{ roll_plan.binding_plan }}"
    step: "{{ roll_steps.floating_ips[roll_floating_ip] }}"
  loop: "{{ roll_steps.floating_ips | default({}) | list }}"
  loop_control:
    loop_var: roll_floating_ip
  register: roll_floating_ips

# The loop is over names, because Ansible prints a loop's items and the options can have private keys.
- name: Adjust the other load balancers to the members
  slipway.cloud.load_balancer:
    approved_plan: "{{ roll_plan.binding_plan }}"
    step: "{{ roll_steps.load_balancers[roll_entry] | slipway.cloud.with_certificates(roll_file) }}"
  loop: "{{ roll_steps.load_balancers | default({}) | list }}"
  loop_control:
    loop_var: roll_entry
  register: roll_entries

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
    roll_task_results: >-
      {{ roll_task_results + [roll_network, roll_floating_ips, roll_entries, roll_firewall, roll_balancer] }}
