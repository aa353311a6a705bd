---
# These tasks run on the cluster host.
- name: Say which step begins
  slipway.cloud.show:
    lines: ["{{ upgrade_batch.line }}"]

- name: Drain {{ upgrade_batch.nodes | join(', ') }}
  slipway.cloud.node_drain:
    nodes: "{{ upgrade_batch.nodes }}"
    kubeconfig: "{{ lookup('slipway.cloud.cluster_file').slipway_kubeconfig }}"
    kube_context: "{{ operation_cloud.cluster_file.slipway_kube_context }}"
    timeout: "{{ upgrade_plan.drain_timeout }}"
  when: upgrade_batch.drains

- name: Upgrade the {{ upgrade_batch.step | replace('_', ' ') ~ ' of ' ~ upgrade_batch.nodes | join(', ') }}
  slipway.cloud.kubeadm_upgrade:
    step: "{{ upgrade_batch.step }}"
    version: "{{ upgrade_plan.version }}"
    applies: "{{ upgrade_batch.applies }}"
    image_repository: "{{ upgrade_plan.image_repository }}"
    keeps_pause_image: "{{ upgrade_plan.keeps_pause_image }}"
  delegate_to: "{{ upgrade_host }}"
  connection: ssh
  become: true
  vars:
    ansible_python_interpreter: /usr/bin/python3
  loop: "{{ upgrade_batch.hosts }}"
  loop_control:
    loop_var: upgrade_host
    break_when: upgrade_step is failed or upgrade_step is unreachable
  register: upgrade_step
  when: upgrade_batch.step != 'uncordon'

- name: Wait for the new kubelet, and uncordon {{ upgrade_batch.nodes | join(', ') }}
  slipway.cloud.node_drain:
    nodes: "{{ upgrade_batch.nodes }}"
    state: uncordoned
    version: "{{ upgrade_plan.version }}"
    kubeconfig: "{{ lookup('slipway.cloud.cluster_file').slipway_kubeconfig }}"
    kube_context: "{{ operation_cloud.cluster_file.slipway_kube_context }}"
    timeout: "{{ upgrade_plan.ready_timeout }}"
  when: upgrade_batch.step != 'control_plane'
