---
kubernetes_addons_interface: ""
kubernetes_addons_kubeconfig: /etc/kubernetes/admin.conf
kubernetes_addons_timeout: 600
# The playbook provision.yml sets these. It has read what is installed, and shows the changes at the end of its run.
kubernetes_addons_installed: {}
kubernetes_addons_shows_result_later: false
