---
# Kubespray needs its own version of ansible-core, so these variables write the inventory to a file for it.
# Give them together with the cluster file:
#   ansible-playbook provision.yml -e @cluster.yml -e @examples/installers/kubespray.yml
slipway_wait_for_ssh: true
slipway_inventory_file: "inventory/{{ slipway_cluster }}/hosts.yml"
