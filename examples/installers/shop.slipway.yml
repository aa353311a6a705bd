---
# ansible-inventory -i examples/installers/shop.slipway.yml --graph
plugin: slipway.cloud.cluster
provider: openstack
region: RegionOne
cluster: shop
