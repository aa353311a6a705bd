---
awx_project: Slipway
awx_execution_environment: Slipway

awx_inventories:
  single: {name: Slipway single cluster, description: "Stays empty, so that jobs take the cluster from their survey"}
  fleet: {name: Slipway fleet, description: Each host of the group slipway_clusters is a cluster}
  servers: {name: Slipway servers, description: "The clusters' servers, read from the clouds"}

awx_servers_file: awx/inventory/servers.slipway.yml

# These three are evaluated for each `account` of awx_accounts. AWX merges hosts of the same name within an inventory,
# and two accounts may each have a cluster of the same name. So several accounts get an inventory each.
awx_account_name: "{{ [account.credential, account.region | default('')] | select | join(' ') }}"
awx_account_suffix: "{{ ' (' ~ awx_account_name ~ ')' if awx_accounts | length > 1 else '' }}"
awx_account_inventory: "{{ account.inventory | default(awx_inventories.servers.name ~ awx_account_suffix, true) }}"
