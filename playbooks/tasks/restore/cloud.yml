---
# These tasks run on the cluster host. They are the cloud's part of provision.yml, and leave the same variables.
- name: Take the plan for the cloud
  ansible.builtin.set_fact:
    provision_plan: "{{ operation_cloud | combine({'goal': 'provision'}) }}"

- name: Carry out the plan for the cloud
  ansible.builtin.import_role:
    name: slipway.cloud.provision
    tasks_from: apply
    rolespec_validate: false

# Without the record, provision.yml would start an empty cluster on new servers if this run is interrupted.
- name: Record in the cloud that Kubernetes is installed
  slipway.cloud.kubernetes_record:
    step: "{{ provision_plan.steps.kubernetes_record }}"
  module_defaults:
    group/slipway.cloud.all: "{{ lookup('slipway.cloud.cluster_file', 'connection') }}"
  when: not provision_plan.kubernetes.recorded

- name: Keep what the installation needs
  ansible.builtin.set_fact:
    kubernetes_cloud_results: "{{ provision_task_results }}"
    restore_cloud: "{{ operation_cloud | combine(provision_result) }}"

- name: Add the new servers to the inventory
  ansible.builtin.import_role:
    name: slipway.cloud.inventory
    rolespec_validate: false
  vars:
    inventory_shows_result_later: true
