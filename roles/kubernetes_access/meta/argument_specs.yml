---
argument_specs:
  main:
    short_description: Examine a cluster's control plane over SSH, and read its kubeconfig
    description:
      - Run it on the host that has the C(slipway_) variables. It changes nothing, and also works in check mode.
    options:
      kubernetes_access_required:
        type: bool
        default: true
        description: Whether to fail if no server serves the cluster, or if the control node cannot reach the API.
      kubernetes_access_needs_api:
        type: bool
        default: true
        description: Whether to read the kubeconfig, and to check that the control node reaches the API with it.
      kubernetes_access_wait_seconds: {type: int, default: 30, description: How long to wait for each API server.}
