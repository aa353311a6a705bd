---
argument_specs:
  main:
    short_description: Start a cluster on a server, or join the server to one
    description:
      - Runs M(slipway.cloud.kubeadm_node) on a server that C(kubernetes_host) has prepared. It needs C(become).
    options:
      kubeadm_configuration:
        type: list
        elements: dict
        required: true
        description: The documents of kubeadm's configuration. The first is an InitConfiguration or a JoinConfiguration.
      kubeadm_token_host:
        type: str
        description: The host on which C(create_token) has run. A server needs it to join.
      kubeadm_etcd_folder: {type: str, default: /var/lib/etcd, description: The folder in which etcd keeps its data.}
      kubeadm_set_aside_as: {type: str, default: "", description: The path to which old etcd data is moved before a join.}
      kubeadm_settings: {type: dict, default: {}, description: Values that M(slipway.cloud.node_info) returns later.}
  create_token:
    short_description: Create the token with which servers join
    description:
      - Run it on one control-plane server, with C(become). The token expires after 30 minutes.
    options:
      kubeadm_token_for_control_plane: {type: bool, default: false, description: Whether control-plane servers will join.}
      kubeadm_server_name: {type: str, description: "The server's name in messages, for delegated tasks."}
      kubeadm_stale_nodes: {type: dict, default: {}, description: "The uid of each Node to delete first, by name."}
  delete_token:
    short_description: Delete the token after the servers have joined
    description:
      - Run it on the server that created the token, with C(become).
    options:
      kubeadm_stale_nodes: {type: dict, default: {}, description: "The uid of each Node to delete too, by name."}
  leave:
    short_description: Take a server out of the control plane
    description:
      - Every task is delegated, so run it on any host. Drain the Node first, and delete it afterwards.
    options:
      kubeadm_staying_host: {type: str, required: true, description: The host of a control-plane server that stays.}
      kubeadm_leaving_host: {type: str, required: true, description: The host that leaves. It is empty if it is dead.}
      kubeadm_leaving_member: {type: str, required: true, description: "Its etcd member's id, name or address."}
      kubeadm_leaving_name: {type: str, required: true, description: Its name in the tasks' names.}
