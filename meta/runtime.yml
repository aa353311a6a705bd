---
requires_ansible: ">=2.19.0"
action_groups:
  all:
    - cloud_info
    - cluster_info
    - cluster_plan
    - cluster_protection
    - cluster_teardown
    - control_plane_info
    - dns_record
    - firewall
    - floating_ip
    - instance_group
    - instance_group_info
    - kubernetes_record
    - lb_cleanup
    - load_balancer
    - network
    - route_cleanup
    - volume_cleanup
