---
argument_specs:
  main:
    short_description: Write the kubeconfig of a kubeadm cluster on the control node
    description:
      - Run it on one control-plane server, with C(become). The file belongs to the user who runs Ansible.
    options:
      kubeconfig_file:
        type: str
        required: true
        description: The path on the control node. A relative path starts at the current directory.
      kubeconfig_cluster: {type: str, required: true, description: "The name for the cluster, the context and the user."}
      kubeconfig_endpoint: {type: str, required: true, description: The URL at which the control node reaches the API.}
