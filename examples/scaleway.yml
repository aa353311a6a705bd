---
slipway_cluster: shop
slipway_provider: scaleway
slipway_region: fr-par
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
    size: PLAY2-MICRO
    image: ubuntu_noble
    volumes:
      - {name: etcd-main, size_gb: 10}
  - name: workers
    role: worker
    count: 10
    size: PLAY2-NANO
    image: ubuntu_noble
    rules:
      - {protocol: tcp, ports: [80, 443], cidrs: [0.0.0.0/0]}
