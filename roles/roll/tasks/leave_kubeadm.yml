---
# These tasks run for `slipway_leave_tasks: kubeadm`.
# The module runs etcdctl in the etcd pod of a member that stays.
- name: Take the servers out of etcd
  slipway.cloud.instance_group:
    approved_plan: "{{ roll_plan.binding_plan }}"
    roll_step:
      group: "{{ roll_batch.group }}"
      leave_etcd:
        installer: kubeadm
        members: "{{ roll_members | map(attribute='id') }}"
  when: roll_batch.role == 'control_plane'
