---
# The types are raw because cluster_plan converts and checks the values, and reports all their problems together.
argument_specs:
  main:
    short_description: Create, repair and scale the infrastructure of a Kubernetes cluster
    description:
      - Builds what the cluster file describes. It never replaces a running server.
      - Later tasks of the play find the API endpoint, the groups and the changes in C(provision_result).
    options:
      slipway_cluster: {type: raw, description: The name of the cluster. Required.}
      slipway_provider: {type: raw, description: "openstack, digitalocean or scaleway. By default SLIPWAY_PROVIDER."}
      slipway_region: {type: raw, description: The region. Required except on OpenStack.}
      slipway_credentials: {type: raw, description: "The connection options of the modules, as a mapping."}
      slipway_timeout: {type: raw, description: "Seconds for each task, 1200 by default."}
      slipway_groups: {type: raw, description: The list of groups of servers. Required.}
      slipway_network: {type: raw, description: "The network to create or to use, as a mapping."}
      slipway_api: {type: raw, description: "The endpoint of the API, as a mapping."}
      slipway_load_balancers: {type: raw, description: "The list of load balancers besides the API's."}
      slipway_floating_ips: {type: raw, description: "The list of floating IPs, each with its group."}
      slipway_ssh: {type: raw, description: "The public key, the user and the ranges for SSH, as a mapping."}
      slipway_kubernetes: {type: raw, description: "What provision.yml installs. This role installs nothing, but removes nodes."}
      slipway_prune: {type: raw, description: Whether to delete the groups and entries that are no longer in the file.}
      slipway_renew_certificates: {type: raw, description: Whether provision.yml renews the control plane's certificates now.}
      slipway_shrink_control_plane: {type: raw, description: Whether control-plane servers may be deleted.}
      slipway_kubeconfig: {type: raw, description: "A path or the content. With it, Nodes are drained before deletion."}
      slipway_drain_timeout: {type: raw, description: "Seconds for a drain, 600 by default."}
      slipway_kube_context: {type: raw, description: The context of the kubeconfig to use. By default its current one.}
      slipway_save_plan: {type: raw, description: "In check mode, a path to which the plan is written as JSON."}
      slipway_approved_plan: {type: raw, description: "That path, or its content. No other dangerous change is made."}
      slipway_protected: {type: raw, description: Whether the cloud records that the cluster must not be removed.}
      slipway_prices: {type: raw, description: "Your own monthly prices, as a mapping, where the cloud has none."}
