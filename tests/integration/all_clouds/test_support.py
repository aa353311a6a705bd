"""What a cloud cannot do is declared once, refused before any write, and documented."""

from ansible_collections.slipway.cloud.plugins.module_utils.model.capabilities import Feature
from tests.packaging import support_table
from tests.support.flows import refused
from tests.unit.in_memory_cloud import CLOUDS


def test_the_support_table_is_current():
    assert support_table.PAGE.read_text() == support_table.page(), "Run: python -m tests.packaging.support_table"


def test_whatever_a_cloud_lacks_is_refused_with_what_to_do_instead(cloud):
    web = {"cluster": "shop", "name": "web", "listeners": [{"port": 80}]}
    typed = {"name": "data", "size_gb": 1, "type": "fast"}
    named = {"ports": [5432], "groups": ["db"]}
    requests = {
        Feature.EXTERNAL_NETWORK: ("network", {"cluster": "shop", "external": "public"}),
        Feature.DNS_SERVERS: ("network", {"cluster": "shop", "dns_servers": ["192.0.2.53"]}),
        Feature.MTU: ("network", {"cluster": "shop", "mtu": 1400}),
        Feature.ROUTER: ("network", {"cluster": "shop", "router": "shared"}),
        Feature.ZONES: ("instance_group", {"cluster": "shop", "groups": [cloud.group(zones=["a"])]}),
        Feature.ROOT_VOLUME: ("instance_group", {"cluster": "shop", "groups": [cloud.group(root_volume_gb=50)]}),
        Feature.ROOT_VOLUME_TYPE: (
            "instance_group",
            {"cluster": "shop", "groups": [cloud.group(root_volume_type="a")]},
        ),
        Feature.VOLUME_TYPE: ("instance_group", {"cluster": "shop", "groups": [cloud.group(volumes=[typed])]}),
        Feature.CONFIG_DRIVE: ("instance_group", {"cluster": "shop", "groups": [cloud.group(config_drive=True)]}),
        Feature.BALANCER_ADDRESS: ("load_balancer", {**web, "address": "192.0.2.1"}),
        Feature.BALANCER_DRIVER: ("load_balancer", {**web, "driver": "ovn"}),
        Feature.BALANCER_TAGS: ("load_balancer", {**web, "tags": ["blue"]}),
        Feature.BALANCER_ZONE: ("load_balancer", {**web, "zone": "a"}),
        Feature.ADDRESS_ON_BALANCER: ("floating_ip", {"load_balancer": "inner"}),
        Feature.ADDRESS_ON_PORT: ("floating_ip", {"port": "a"}),
        Feature.ADDRESS_POOL: ("floating_ip", {"name": "a", "network": "public"}),
        Feature.NAT_GATEWAY: ("network", {"cluster": "shop", "nat_gateway": True}),
        Feature.GATEWAY_BASTION: ("network", {"cluster": "shop", "ssh_allowed_cidrs": ["198.51.100.0/24"]}),
        Feature.NAMED_SOURCES: ("firewall", {"cluster": "shop", "groups": [{"name": "db", "rules": [named]}]}),
        Feature.SEPARATE_GROUPS: ("firewall", {"cluster": "shop", "groups": [{"name": "db", "trust_members": False}]}),
        Feature.DNS: ("dns_record", {"cluster": "shop", "name": "a.example.com", "zone": "example.com"}),
    }
    lacks = CLOUDS[cloud.provider].unsupported
    if Feature.ADDRESS_ON_BALANCER in lacks:
        cloud.module("network", cluster="shop")
        cloud.module("load_balancer", **{**web, "name": "inner"}, public=False)
    for feature, remedy in lacks.items():
        module, options = requests[feature]
        assert f"does not support '{feature.value}'. {remedy}." in refused(cloud, module, **options)
