---
- name: Examine the control plane
  ansible.builtin.import_tasks: examine.yml

- name: Check that etcd has a healthy member on each server that stays
  slipway.cloud.kubernetes_roll_plan:
    cluster: "{{ kubernetes_access_listed.cluster }}"
    cluster_file: "{{ roll_file }}"
    control_plane: "{{ kubernetes_access_result }}"
    leaving: "{{ roll_drain.drain }}"
    resumed: "{{ roll_batch.kubernetes.is_resumed }}"
  register: roll_servers
