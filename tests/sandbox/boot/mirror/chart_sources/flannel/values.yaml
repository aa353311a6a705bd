# The names and defaults are those of Flannel's own chart. Other values are ignored.
podCidr: 10.244.0.0/16
flannel:
  args: [--ip-masq, --kube-subnet-mgr]
  backend: vxlan
  backendPort: 8472
  cniConfDir: /etc/cni/net.d
  tolerations:
    - {operator: Exists, effect: NoExecute}
    - {operator: Exists, effect: NoSchedule}
