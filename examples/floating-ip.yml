---
# A cluster with a fixed public address for incoming mail. docs/tasks/production.md explains it.
# To see the plan: ansible-playbook provision.yml -e @examples/floating-ip.yml --check
# To install Kubernetes too, add: -e @examples/kubernetes.yml
#
# For another cloud, change only these names:
#   provider      region     size         image
#   openstack     RegionOne  m1.medium    ubuntu
#   digitalocean  fra1       s-2vcpu-4gb  ubuntu-24-04-x64
#   scaleway      fr-par     PLAY2-NANO   ubuntu_noble
slipway_cluster: shop
slipway_provider: digitalocean
slipway_region: fra1
slipway_network: {cidr: 10.6.0.0/24}
# Replace 198.51.100.0/24 with the address ranges that may connect to the Kubernetes API.
slipway_api: {allowed_cidrs: [198.51.100.0/24]}
slipway_ssh:
  # Replace these with your own public key, or its path, and the address ranges that may use SSH.
  public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIPN83GGmgYeP3aeCuzgwmgEsAlYC4qb85Avmm1AaUuZs
  allowed_cidrs: [198.51.100.0/24]
slipway_groups:
  - name: cp
    role: control_plane
    count: 1
    size: s-2vcpu-4gb
    image: ubuntu-24-04-x64
  - name: mail
    role: worker
    count: 2
    size: s-2vcpu-4gb
    image: ubuntu-24-04-x64
    # Everyone may deliver mail.
    rules:
      - {protocol: tcp, ports: [25], cidrs: [0.0.0.0/0]}
  # On OpenStack, the other servers have no public address of their own, so SSH reaches them through this one.
  - name: bastion
    role: bastion
    count: 1
    size: s-2vcpu-4gb
    image: ubuntu-24-04-x64
slipway_floating_ips:
  # The address stays on one running server of the group. It moves to another before that server is deleted.
  - {name: mail, group: mail}
