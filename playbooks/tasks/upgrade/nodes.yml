---
- name: Show the plan
  slipway.cloud.show:
    lines: "{{ upgrade_plan.lines }}"
  when: not operation_is_node

- name: Download the new version
  ansible.builtin.include_tasks: download.yml
  when: operation_is_node and inventory_hostname in upgrade_cluster_plan.downloads

- name: Stop if a server lacks the new version
  ansible.builtin.fail:
    msg: >-
      Cluster {{ upgrade_plan.cluster.cluster }}: version {{ upgrade_plan.version }} could not be downloaded on
      {{ upgrade_failed_hosts | join(', ') }}, so this run has upgraded no server. The errors above give the cause.
      Correct it, and run the playbook again.
  vars:
    upgrade_failed_hosts: "{{ upgrade_plan.downloads | reject('in', ansible_play_hosts) }}"
  when: not operation_is_node and upgrade_failed_hosts is truthy

- name: Save a snapshot of etcd
  slipway.cloud.etcd_snapshot:
    path: "{{ upgrade_plan.snapshot.path }}"
  delegate_to: "{{ upgrade_cluster_plan.snapshot.host or inventory_hostname }}"
  connection: ssh
  become: true
  vars:
    ansible_python_interpreter: /usr/bin/python3
  when: not operation_is_node and upgrade_plan.snapshot.host is truthy

- name: Upgrade one batch after the other
  ansible.builtin.include_tasks: batch.yml
  loop: "{{ [] if operation_is_node else upgrade_plan.batches }}"
  loop_control:
    loop_var: upgrade_batch
    label: "{{ upgrade_batch.step }}: {{ upgrade_batch.nodes | join(', ') }}"
