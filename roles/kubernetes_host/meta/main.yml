---
galaxy_info:
  author: The slipway.cloud maintainers
  description: Prepares a Debian or Ubuntu server for kubeadm
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
