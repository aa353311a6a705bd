---
awx_project: Slipway
awx_execution_environment: Slipway

awx_inventories:
  single: {name: Slipway single cluster, description: "Stays empty, so that jobs take the cluster from their survey"}
  fleet: {name: Slipway fleet, description: Each host of the group slipway_clusters is a cluster}
  servers: {name: Slipway servers, description: "The clusters' servers, read from the clouds"}

awx_servers_file: awx/inventory/servers.slipway.yml
