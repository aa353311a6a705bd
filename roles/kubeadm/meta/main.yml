---
galaxy_info:
  author: The slipway.cloud maintainers
  description: Starts a Kubernetes cluster on a server, or joins the server to one
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
