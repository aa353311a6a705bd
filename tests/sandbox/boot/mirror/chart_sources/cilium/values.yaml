# The names and defaults are those of Cilium's own chart. Other values are ignored.
k8sServiceHost: ""
k8sServicePort: ""
routingMode: ""
tunnelProtocol: ""
tunnelPort: 0
ipam:
  mode: cluster-pool
  operator:
    clusterPoolIPv4PodCIDRList: [10.0.0.0/8]
cni:
  confPath: /etc/cni/net.d
tolerations:
  - {operator: Exists}
