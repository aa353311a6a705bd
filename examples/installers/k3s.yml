---
# Provisions the cluster and installs k3s on it, in one run:
#   ansible-galaxy collection install git+https://github.com/k3s-io/k3s-ansible.git
#   ansible-playbook examples/installers/k3s.yml -e @cluster.yml -e slipway_wait_for_ssh=true -e k3s_version=v1.31.12+k3s1
- name: Build the servers and add them to the inventory
  ansible.builtin.import_playbook: slipway.cloud.provision

- name: Install k3s
  ansible.builtin.import_playbook: k3s.orchestration.site
