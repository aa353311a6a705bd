---
# This playbook provisions the cluster and installs k3s on it. See docs/tasks/other-installers.md.
#   pip install netaddr
#   ansible-galaxy collection install ansible.utils git+https://github.com/k3s-io/k3s-ansible.git
#   export K3S_TOKEN=...   # Choose a secret, and use the same one for every run.
#   ansible-playbook examples/installers/k3s.yml -e @cluster.yml -e slipway_wait_for_ssh=true -e k3s_version=v1.31.12+k3s1
- name: Check the settings for k3s
  hosts: localhost
  gather_facts: false
  vars:
    token: &token "{{ lookup('ansible.builtin.env', 'K3S_TOKEN') }}"
  tasks:
    # Without a token, k3s-ansible gives every server the first server's token, even if that server is new.
    - name: Require a token
      ansible.builtin.assert:
        that: token | string | length > 0
        fail_msg: >-
          K3S_TOKEN is not set. For a new cluster, choose a secret and keep it, such as the output of
          "openssl rand -hex 32". For a cluster that runs already, use the content of
          /var/lib/rancher/k3s/server/token on one of its servers.
        quiet: true

- name: Build the servers and add them to the inventory
  ansible.builtin.import_playbook: slipway.cloud.provision

- name: Install k3s
  ansible.builtin.import_playbook: k3s.orchestration.site
  vars:
    token: *token
    # Flannel would use the public interface. The private one is known once k3s-ansible has gathered the facts.
    flannel_args: --flannel-iface={{ slipway_private_interface }}
    extra_server_args: "{{ hostvars[inventory_hostname].extra_server_args | default('') }} {{ flannel_args }}"
    extra_agent_args: "{{ hostvars[inventory_hostname].extra_agent_args | default('') }} {{ flannel_args }}"
