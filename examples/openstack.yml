---
# A cluster of 5 servers and a bastion on OpenStack. docs/cluster-file.md describes every key.
# To see the plan: ansible-playbook provision.yml -e @examples/openstack.yml --check
# To install Kubernetes too, add: -e @examples/kubernetes.yml
slipway_cluster: shop
slipway_provider: openstack
slipway_region: RegionOne
# Many clouds give a new subnet no resolver. Replace these public ones if your cloud or your company has its own.
slipway_network: {cidr: 10.6.0.0/24, dns_servers: [9.9.9.9, 1.1.1.1]}
# Replace 198.51.100.0/24 with the address ranges that may connect to the Kubernetes API.
slipway_api: {port: 6443, allowed_cidrs: [198.51.100.0/24]}
slipway_ssh:
  # Replace these with your own public key, or its path, and the address ranges that may use SSH.
  public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIPN83GGmgYeP3aeCuzgwmgEsAlYC4qb85Avmm1AaUuZs
  allowed_cidrs: [198.51.100.0/24]
  # The image's own user. Debian's images have the user debian.
  user: ubuntu
slipway_groups:
  - name: cp
    role: control_plane
    count: 3
    size: m1.medium
    image: ubuntu
    # Each server gets its own volume, which is kept when the server is replaced.
    # With slipway_kubernetes, add "mount: /var/lib/etcd" before the first run, so that etcd keeps its data there.
    volumes:
      - {name: etcd-main, size_gb: 10}
  - name: workers
    role: worker
    count: 2
    size: m1.small
    image: ubuntu
    # Everyone may connect to the workers over HTTP and HTTPS.
    rules:
      - {protocol: tcp, ports: [80, 443], cidrs: [0.0.0.0/0]}
  # The other servers have no public address, so SSH reaches them through this one.
  - name: bastion
    role: bastion
    count: 1
    size: m1.small
    image: ubuntu
