---
galaxy_info:
  author: The slipway.cloud maintainers
  description: Examines the control plane, and reads its kubeconfig
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
