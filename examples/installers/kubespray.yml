---
# Kubespray needs an ansible-core of its own, so it gets a file. Give this beside the cluster file:
#   ansible-playbook provision.yml -e @cluster.yml -e @examples/installers/kubespray.yml
slipway_wait_for_ssh: true
slipway_inventory_file: "inventory/{{ slipway_cluster }}/hosts.yml"
