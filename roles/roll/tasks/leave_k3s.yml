---
# These tasks run for `slipway_leave_tasks: k3s`.
# The module sets an annotation on the Node, and waits until k3s has removed that member from etcd.
- name: Take the servers out of etcd
  slipway.cloud.instance_group:
    approved_plan: "{{ roll_plan.binding_plan }}"
    roll_step:
      group: "{{ roll_batch.group }}"
      leave_etcd:
        installer: k3s
        members: "{{ roll_members | map(attribute='id') }}"
  when: roll_batch.role == 'control_plane'
