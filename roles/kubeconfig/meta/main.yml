---
galaxy_info:
  author: The slipway.cloud maintainers
  description: Writes the kubeconfig of a kubeadm cluster on the control node
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
