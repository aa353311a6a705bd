---
- name: Create the folder for the new programs
  ansible.builtin.file:
    path: "{{ upgrade_cluster_plan.download_folder }}"
    state: directory
    mode: "0755"

- name: Download the programs
  ansible.builtin.include_role:
    name: slipway.cloud.kubernetes_host
    tasks_from: download
    rolespec_validate: false
  vars:
    kubernetes_host_files: "{{ upgrade_cluster_plan.downloads[inventory_hostname] }}"

- name: Pull the images
  slipway.cloud.kubeadm_upgrade:
    step: prepare
    version: "{{ upgrade_cluster_plan.version }}"
    image_repository: "{{ upgrade_cluster_plan.image_repository }}"
