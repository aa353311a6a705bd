---
galaxy_info:
  author: The slipway.cloud maintainers
  description: The audit playbook of slipway.cloud, as a role
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
