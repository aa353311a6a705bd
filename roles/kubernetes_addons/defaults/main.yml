---
kubernetes_addons_interface: ""
kubernetes_addons_kubeconfig: /etc/kubernetes/admin.conf
kubernetes_addons_timeout: 600
