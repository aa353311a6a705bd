---
# A production cluster with private nodes, an HTTPS ingress and DNS names. docs/tasks/production.md explains it.
# To see the plan: ansible-playbook provision.yml -e @examples/production.yml --check
# To install Kubernetes too, add: -e @examples/kubernetes.yml
#
# For another cloud, change only these names:
#   provider      region     size         image
#   openstack     RegionOne  m1.medium    ubuntu
#   digitalocean  fra1       s-2vcpu-4gb  ubuntu-24-04-x64
#   scaleway      fr-par     DEV1-M       ubuntu_noble
slipway_cluster: shop
slipway_provider: openstack
slipway_region: RegionOne
# Teardown and pruning are refused until you provision with false.
slipway_protected: true
# On OpenStack, add "dns_servers: [9.9.9.9, 1.1.1.1]" if your cloud gives a new subnet no resolver.
slipway_network: {cidr: 10.6.0.0/24}
slipway_api:
  # Replace 198.51.100.0/24 with the address ranges that may connect to the Kubernetes API.
  allowed_cidrs: [198.51.100.0/24]
  # Replace example.com, here and below, with a DNS zone of your cloud account.
  dns_name: api.example.com
  dns_zone: example.com
slipway_ssh:
  # Replace these with your own public key, or its path, and the address ranges that may use SSH.
  public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIPN83GGmgYeP3aeCuzgwmgEsAlYC4qb85Avmm1AaUuZs
  allowed_cidrs: [198.51.100.0/24]
slipway_groups:
  - name: cp
    role: control_plane
    count: 3
    size: m1.medium
    image: ubuntu
    # Servers without a public address reach the internet through a NAT gateway, which is created for them.
    public_ip: false
    # Each server gets its own volume. It is mounted when Kubernetes is installed.
    volumes:
      - {name: etcd, size_gb: 20, mount: /var/lib/etcd}
  - name: web
    role: worker
    count: 2
    size: m1.medium
    image: ubuntu
    public_ip: false
  - name: batch
    role: worker
    count: 1
    size: m1.medium
    image: ubuntu
    public_ip: false
  # SSH reaches the other servers through this one. On Scaleway, the gateway's own SSH bastion takes its place.
  - name: bastion
    role: bastion
    count: 1
    size: m1.medium
    image: ubuntu
slipway_load_balancers:
  - name: shop-ingress
    dns_name: shop.example.com
    dns_zone: example.com
    # The backends are always the present servers of this group.
    targets: {groups: [web]}
    # Give your ingress controller's Service the NodePort 30080. It gets plain HTTP.
    listeners:
      - {port: 80, target_port: 30080, protocol: http, redirect_to_https: true}
      - port: 443
        target_port: 30080
        protocol: https
        idle_timeout: 300
        # These are files on the control node. For a trial, this command makes them:
        #   openssl req -x509 -newkey rsa:2048 -nodes -days 90 -keyout shop.key -out shop.crt \
        #     -subj /CN=shop.example.com -addext subjectAltName=DNS:shop.example.com
        certificate: shop.crt
        private_key: shop.key
