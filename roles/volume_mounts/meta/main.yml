---
galaxy_info:
  author: The slipway.cloud maintainers
  description: Formats blank volumes and mounts them
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
