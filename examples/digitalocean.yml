---
# A cluster of 3 servers on DigitalOcean. docs/cluster-file.md describes every key.
# To see the plan: ansible-playbook provision.yml -e @examples/digitalocean.yml --check
# To install Kubernetes too, add: -e @examples/kubernetes.yml
slipway_cluster: shop
slipway_provider: digitalocean
slipway_region: fra1
slipway_network: {cidr: 10.6.0.0/24}
# Replace 198.51.100.0/24 with the address ranges that may connect to the Kubernetes API.
slipway_api: {port: 6443, allowed_cidrs: [198.51.100.0/24]}
slipway_ssh:
  # Replace these with your own public key, or its path, and the address ranges that may use SSH.
  public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIPN83GGmgYeP3aeCuzgwmgEsAlYC4qb85Avmm1AaUuZs
  allowed_cidrs: [198.51.100.0/24]
slipway_groups:
  - name: cp
    role: control_plane
    # A new account may be limited to 3 droplets. Use 3 here if yours allows it, so that one may fail.
    count: 1
    size: s-2vcpu-4gb
    image: ubuntu-24-04-x64
    # Each server gets its own volume, which is kept when the server is replaced.
    # With slipway_kubernetes, add "mount: /var/lib/etcd" before the first run, so that etcd keeps its data there.
    volumes:
      - {name: etcd-main, size_gb: 10}
  - name: workers
    role: worker
    count: 2
    size: s-2vcpu-2gb
    image: ubuntu-24-04-x64
    # Everyone may connect to the workers over HTTP and HTTPS.
    rules:
      - {protocol: tcp, ports: [80, 443], cidrs: [0.0.0.0/0]}
