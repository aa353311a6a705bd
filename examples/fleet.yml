---
# An inventory in which each host is a cluster: ansible-playbook provision.yml -i examples/fleet.yml
slipway_clusters:
  vars:
    slipway_cluster: "{{ inventory_hostname }}"
    slipway_api: {allowed_cidrs: [198.51.100.0/24]}
    slipway_ssh:
      # Put your own key here, or its path, and your own ranges here and above.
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
