---
galaxy_info:
  author: The slipway.cloud maintainers
  description: Finds the servers of an installed cluster for an upgrade, a backup, a restore or a status report
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
# A dependency runs before Ansible validates this role's arguments, and so checks their size first.
dependencies:
  - {role: slipway.cloud.fleet, fleet_action: "{{ operation_goal }}"}
