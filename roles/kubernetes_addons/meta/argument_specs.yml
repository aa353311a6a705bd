---
argument_specs:
  main:
    short_description: Install the pod network, the cloud's controllers and your own addons
    description:
      - Run it as root on one server of the control plane, which needs C(helm) and C(kubectl).
      - It registers C(kubernetes_addons_result), the result of the module M(slipway.cloud.kubernetes_addons).
    options:
      kubernetes_addons_kubernetes:
        description: The mapping C(slipway_kubernetes) of a cluster file, with its values and credentials.
        type: dict
        required: true
      kubernetes_addons_cluster:
        description: The keys C(cluster), C(api) and C(network) of C(provision_result), with C(provider) and C(region).
        type: dict
        required: true
      kubernetes_addons_interface:
        description: The name of the servers' private interface. It is needed only if C(network.cidr) is not known.
        type: str
        default: ""
      kubernetes_addons_kubeconfig:
        description: The path of an administrator's kubeconfig on the server.
        type: str
        default: /etc/kubernetes/admin.conf
      kubernetes_addons_timeout:
        description: How many seconds each wait may take, such as the wait for a chart's hook.
        type: int
        default: 600
