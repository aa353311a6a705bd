---
galaxy_info:
  author: The slipway.cloud maintainers
  description: Publishes the result of a slipway.cloud role through set_stats
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
