---
# A dynamic inventory of the cluster's servers. The file's name must end in slipway.yml. To list the servers:
#   ansible-inventory -i examples/installers/shop.slipway.yml --graph
plugin: slipway.cloud.cluster
provider: openstack
region: RegionOne
cluster: shop
