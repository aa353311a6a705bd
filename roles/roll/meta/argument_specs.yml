---
# The types are raw because cluster_plan converts and checks the values, and reports all their problems together.
argument_specs:
  main:
    short_description: Replace the out-of-date servers of a Kubernetes cluster, with drain
    description:
      - Replaces, batch by batch, the members that no longer match the cluster file. Running it again resumes.
      - Later tasks find the groups and the changes in C(roll_result).
    options:
      slipway_cluster: {type: raw, description: The name of the cluster. Required.}
      slipway_provider: {type: raw, description: "openstack, digitalocean or scaleway. By default SLIPWAY_PROVIDER."}
      slipway_region: {type: raw, description: The region. Required except on OpenStack.}
      slipway_credentials: {type: raw, description: "The connection options of the modules, as a mapping."}
      slipway_timeout: {type: raw, description: "Seconds for each task, 1200 by default."}
      slipway_groups: {type: raw, description: The list of groups of servers. Required.}
      slipway_network: {type: raw, description: "The network, as for provisioning."}
      slipway_api: {type: raw, description: "The endpoint of the API, as for provisioning."}
      slipway_load_balancers: {type: raw, description: "The load balancers, as for provisioning."}
      slipway_floating_ips: {type: raw, description: "The floating IPs, as for provisioning."}
      slipway_ssh: {type: raw, description: "The public key, the user and the ranges for SSH, as for provisioning."}
      slipway_kubernetes: {type: raw, description: "As for provisioning. With it, the role joins the new servers itself."}
      slipway_kubeconfig: {type: raw, description: The path or the content of the cluster's kubeconfig.}
      slipway_roll_without_drain: {type: raw, description: Whether to roll when there is no kubeconfig.}
      slipway_roll_groups: {type: raw, description: The groups to roll. By default all the workers.}
      slipway_roll_control_plane: {type: raw, description: "Whether to roll the control plane too, one at a time."}
      slipway_max_surge: {type: raw, description: "Extra servers at once, as a number or a percentage. 1 by default."}
      slipway_max_unavailable: {type: raw, description: "Members that may be missing at once, likewise. 0 by default."}
      slipway_drain_timeout: {type: raw, description: "Seconds for a drain, 600 by default."}
      slipway_ready_timeout: {type: raw, description: "Seconds for new Nodes to get Ready, 600 by default."}
      slipway_join_tasks: {type: raw, description: "A file of tasks to run for new servers, given in C(roll_members)."}
      slipway_leave_tasks: {type: raw, description: "A file of tasks to run for drained servers, or kubeadm or k3s."}
      slipway_kube_context: {type: raw, description: The context of the kubeconfig to use. By default its current one.}
      slipway_save_plan: {type: raw, description: "In check mode, a path to which the plan is written as JSON."}
      slipway_approved_plan: {type: raw, description: "That path, or its content. No other dangerous change is made."}
      slipway_roll_spread_zones: {type: raw, description: Whether to replace members to spread a group over its zones.}
      slipway_etcd_handled: {type: raw, description: Whether something else takes the old members out of etcd.}
      slipway_prices: {type: raw, description: "Your own monthly prices, as a mapping, where the cloud has none."}
