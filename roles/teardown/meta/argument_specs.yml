---
# The types are raw because cluster_plan converts and checks the values, and reports all their problems together.
argument_specs:
  main:
    short_description: Remove a Kubernetes cluster's infrastructure, and what Kubernetes created
    description:
      - Later tasks of the play find what was deleted and kept in C(teardown_result).
    options:
      slipway_cluster: {type: raw, description: The name of the cluster. Required.}
      slipway_provider: {type: raw, description: "openstack, digitalocean or scaleway. By default SLIPWAY_PROVIDER."}
      slipway_region: {type: raw, description: The region. Required except on OpenStack.}
      slipway_credentials: {type: raw, description: "The connection options of the modules, as a mapping."}
      slipway_timeout: {type: raw, description: "Seconds for each task, 1200 by default."}
      slipway_confirm:
        type: raw
        description: The name of the cluster again, or a list of names. Required except in check mode.
      slipway_keep: {type: raw, description: "What to keep: ids, names, addresses, group_volumes and floating_ips."}
      slipway_delete_data_volumes: {type: raw, description: Whether to delete the disks of PersistentVolumes.}
      slipway_kubernetes_name: {type: raw, description: The name of the cluster in the cloud-controller-manager.}
      slipway_subnet: {type: raw, description: The only subnet on which to look for the Services' load balancers.}
      slipway_kubeconfig: {type: raw, description: The path or the content of the cluster's kubeconfig.}
      slipway_kubernetes: {type: raw, description: "With this key, the kubeconfig is fetched from a server over SSH."}
      slipway_kube_context: {type: raw, description: The context of the kubeconfig to use. By default its current one.}
      slipway_save_plan: {type: raw, description: "In check mode, a path to which the plan is written as JSON."}
      slipway_approved_plan: {type: raw, description: "That path, or its content. No other dangerous change is made."}
      slipway_prices: {type: raw, description: "Your own monthly prices, as a mapping, where the cloud has none."}
