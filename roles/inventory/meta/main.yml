---
galaxy_info:
  author: The slipway.cloud maintainers
  description: Hands the servers of a provisioned cluster to later plays and to installers
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
