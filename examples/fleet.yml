---
# A fleet is an inventory in which each host is a cluster. See docs/tasks/fleets.md.
# To see the plans: ansible-playbook provision.yml -i examples/fleet.yml --check
slipway_clusters:
  vars:
    slipway_cluster: "{{ inventory_hostname }}"
    # Replace 198.51.100.0/24 with the address ranges that may connect to the Kubernetes API.
    slipway_api: {allowed_cidrs: [198.51.100.0/24]}
    slipway_ssh:
      # Replace these with your own public key, or its path, and the address ranges that may use SSH.
      public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIPN83GGmgYeP3aeCuzgwmgEsAlYC4qb85Avmm1AaUuZs
      allowed_cidrs: [198.51.100.0/24]
    slipway_groups:
      - {name: cp, role: control_plane, count: 1, size: "{{ size }}", image: "{{ image }}"}
      - {name: workers, role: worker, count: "{{ workers | default(1) }}", size: "{{ size }}", image: "{{ image }}"}
  children:
    on_digitalocean:
      vars: {slipway_provider: digitalocean, slipway_region: fra1, size: s-2vcpu-2gb, image: ubuntu-24-04-x64}
      hosts:
        shop: {workers: 2}
        blog: {}
    on_scaleway:
      vars: {slipway_provider: scaleway, slipway_region: fr-par, size: PLAY2-NANO, image: ubuntu_noble}
      hosts:
        search: {}
