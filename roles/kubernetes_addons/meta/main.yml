---
galaxy_info:
  author: The slipway.cloud maintainers
  description: Installs the pod network, the cloud's controllers and your own addons in a cluster
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
