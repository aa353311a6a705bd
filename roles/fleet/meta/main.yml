---
galaxy_info:
  author: The slipway.cloud maintainers
  description: Checks that the clusters of a slipway.cloud fleet can be told apart
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
