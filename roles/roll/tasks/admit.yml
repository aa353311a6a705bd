---
- name: Adjust the firewalls to the members
  slipway.cloud.firewall:
    approved_plan: "{{ roll_plan.binding_plan }}"
    network: "{{ roll_steps.firewall.network }}"
    subnet: "{{ roll_steps.firewall.subnet }}"
    ssh_allowed_cidrs: "{{ roll_steps.firewall.ssh_allowed_cidrs }}"
    pod_cidrs: "{{ roll_steps.firewall.pod_cidrs }}"
    api: "{{ roll_steps.firewall.api }}"
    groups: "{{ roll_steps.firewall.groups }}"
  when: "'firewall' in roll_steps"
  register: roll_firewall

- name: Adjust the API's load balancer to the members
  slipway.cloud.load_balancer:
    approved_plan: "{{ roll_plan.binding_plan }}"
    name: "{{ roll_steps.load_balancer.name }}"
    network: "{{ roll_steps.load_balancer.network }}"
    subnet: "{{ roll_steps.load_balancer.subnet }}"
    public: "{{ roll_steps.load_balancer.public }}"
    address: "{{ roll_steps.load_balancer.address }}"
    size: "{{ roll_steps.load_balancer.size }}"
    driver: "{{ roll_steps.load_balancer.driver }}"
    zone: "{{ roll_steps.load_balancer.zone }}"
    admit_cluster: "{{ roll_steps.load_balancer.admit_cluster }}"
    listeners: "{{ roll_steps.load_balancer.listeners }}"
    targets: "{{ roll_steps.load_balancer.targets }}"
  when: "'load_balancer' in roll_steps"
  register: roll_balancer

- name: Record the adjustments
  ansible.builtin.set_fact:
    roll_task_results: "{{ roll_task_results + [roll_firewall, roll_balancer] }}"
