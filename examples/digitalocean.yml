---
slipway_cluster: shop
slipway_provider: digitalocean
slipway_region: fra1
slipway_network: {cidr: 10.6.0.0/24}
slipway_api: {port: 6443, allowed_cidrs: [198.51.100.0/24]}
slipway_ssh:
  # Put your own key here, or its path, and your own ranges here and above.
  public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIPN83GGmgYeP3aeCuzgwmgEsAlYC4qb85Avmm1AaUuZs
  allowed_cidrs: [198.51.100.0/24]
slipway_groups:
  - name: cp
    role: control_plane
    count: 3
    size: s-2vcpu-4gb
    image: ubuntu-24-04-x64
    volumes:
      - {name: etcd-main, size_gb: 10}
  - name: workers
    role: worker
    count: 10
    size: s-2vcpu-2gb
    image: ubuntu-24-04-x64
    rules:
      - {protocol: tcp, ports: [80, 443], cidrs: [0.0.0.0/0]}
