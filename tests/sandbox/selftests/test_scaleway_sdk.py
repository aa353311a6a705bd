"""A cluster's life through Scaleway's own SDK, which must be able to read every reply."""

import base64
from decimal import Decimal

import pytest
from scaleway import Client, ScalewayException
from scaleway.block import v1 as block_v1
from scaleway.domain import v2beta1 as domain_v2
from scaleway.iam.v1alpha1 import IamV1Alpha1API
from scaleway.instance import v1 as instance_v1
from scaleway.instance.v1.custom_api import InstanceUtilsV1API
from scaleway.ipam import v1 as ipam_v1
from scaleway.lb import v1 as lb_v1
from scaleway.marketplace.v2 import MarketplaceV2API
from scaleway.product_catalog.v2alpha1 import ProductCatalogV2Alpha1PublicCatalogAPI
from scaleway.vpc.v2 import VpcV2API

from tests.sandbox.scaleway import Simulator
from tests.sandbox.serving import Served

GB = 10**9
ZONE = "fr-par-2"
PUBLIC_KEY = "ssh-ed25519 " + base64.b64encode(b"\0\0\0\x0bssh-ed25519\0\0\0\x20" + bytes(32)).decode()


@pytest.fixture
def client():
    simulator = Simulator(transition_seconds=0)
    with Served(simulator) as served:
        profile = {name.removeprefix("SCW_").lower(): text for name, text in simulator.environment(served.url).items()}
        yield Client(**profile, default_region="fr-par", default_zone=ZONE)


def create_server(client, network):
    instance = InstanceUtilsV1API(client)
    images = MarketplaceV2API(client).list_local_images_all(image_label="ubuntu_noble", zone=ZONE, type_="instance_sbs")
    (image,) = (image for image in images if "PRO2-XS" in image.compatible_commercial_types)
    assert instance.get_image(image_id=image.id).image.arch == "x86_64"
    group = instance.create_security_group(name="nodes", description="", stateful=True).security_group
    rule = instance_v1.SetSecurityGroupRulesRequestRule(
        "accept", "TCP", "inbound", "10.0.0.1/32", 1, dest_port_from=80, dest_port_to=None, editable=True
    )
    instance.set_security_group_rules(security_group_id=group.id, rules=[rule])
    rules = instance.list_security_group_rules_all(security_group_id=group.id)
    assert [rule.ip_range for rule in rules if rule.editable] == ["10.0.0.1"]
    server = instance.create_server(
        name="node",
        commercial_type="PRO2-XS",
        image=image.id,
        volumes={"0": instance_v1.VolumeServerTemplate("sbs_volume", size=20 * GB)},
        public_ips=[instance.create_ip(type_=kind).ip.id for kind in ("routed_ipv4", "routed_ipv6")],
        security_group=group.id,
        placement_group=instance.create_placement_group(name="spread").placement_group.id,
    ).server
    instance.set_server_user_data(server_id=server.id, key="cloud-init", content=b"#cloud-config\n")
    assert instance.get_server_user_data(server_id=server.id, key="cloud-init").content == b"#cloud-config\n"
    nic = instance.create_private_nic(server_id=server.id, private_network_id=network.id).private_nic
    assert instance.update_private_nic(server_id=server.id, private_nic_id=nic.id, tags=["a"]).tags == ["a"]
    instance.server_action(server_id=server.id, action="poweron")
    volume = block_v1.BlockV1API(client).create_volume(from_empty=block_v1.CreateVolumeRequestFromEmpty(GB))
    instance.attach_server_volume(server_id=server.id, volume_id=volume.id, volume_type="sbs_volume")
    (server,) = instance.list_servers_all(private_network=network.id)
    assert (server.state, len(server.volumes), len(server.public_ips)) == ("running", 2, 2)
    return server


def create_balancer(client, network, member):
    api = lb_v1.LbV1ZonedAPI(client)
    lb = api.create_lb(name="api", description="", type_="LB-S", ip_ids=[api.create_ip(is_ipv6=False).id])
    source = ipam_v1.Source(private_network_id=network.id)
    booked = ipam_v1.IpamV1API(client).book_ip(source=source, is_ipv6=False, address="10.1.0.200")
    api.attach_private_network(lb_id=lb.id, private_network_id=network.id, ipam_ids=[booked.id])
    assert [each.status for each in api.list_lb_private_networks_all(lb_id=lb.id)] == ["ready"]
    check = {"port": 6443, "check_max_retries": 3, "check_send_proxy": False, "check_delay": 3000, "check_timeout": 900}
    backend = api.create_backend(
        lb_id=lb.id,
        forward_protocol="tcp",
        forward_port=6443,
        forward_port_algorithm="roundrobin",
        sticky_sessions="none",
        sticky_sessions_cookie_name="",
        health_check=lb_v1.HealthCheck(**check),
        server_ip=["10.1.0.99"],
    )
    https = lb_v1.HealthCheckHttpsConfig(uri="/readyz", method="GET", host_header="", sni="", code=200)
    assert api.update_health_check(backend_id=backend.id, **check, https_config=https).https_config == https
    api.set_backend_servers(backend_id=backend.id, server_ip=[member])
    frontend = api.create_frontend(
        lb_id=lb.id, inbound_port=6443, backend_id=backend.id, enable_http3=False, enable_access_logs=False
    )
    match = lb_v1.AclMatch(["192.0.2.0/24"], False, "acl_http_filter_none", [], True)
    api.set_acls(frontend_id=frontend.id, acls=[lb_v1.AclSpec("others", lb_v1.AclAction("deny"), 0, "", match)])
    (acl,) = api.list_acls_all(frontend_id=frontend.id)
    assert (acl.match, acl.frontend.backend.pool) == (match, [member])
    assert api.migrate_lb(lb_id=lb.id, type_="LB-GP-M").status == "migrating"
    return lb, booked


def test_life_cycle(client):
    vpcs, ipam, lbs = VpcV2API(client), ipam_v1.IpamV1API(client), lb_v1.LbV1ZonedAPI(client)
    instance, block = InstanceUtilsV1API(client), block_v1.BlockV1API(client)
    vpc = vpcs.create_vpc(enable_routing=True, enable_transitivity=False)
    network = vpcs.create_private_network(
        vpc_id=vpc.id, subnets=["10.1.0.0/24"], default_route_propagation_enabled=False
    )
    server = create_server(client, network)
    nic_id = server.private_nics[0].id
    (private,) = ipam.list_i_ps_all(resource_id=nic_id, resource_type="instance_private_nic", is_ipv6=False)
    lb, booked = create_balancer(client, network, private.address.split("/")[0])
    with pytest.raises(ScalewayException, match="resource_still_in_use"):
        vpcs.delete_private_network(private_network_id=network.id)

    lbs.delete_lb(lb_id=lb.id, release_ip=True)
    instance.server_action(server_id=server.id, action="terminate")
    volumes = block.list_volumes_all(include_deleted=False)
    assert [(volume.size, volume.status) for volume in volumes] == [(20 * GB, "available"), (GB, "available")]
    for volume in volumes:
        block.delete_volume(volume_id=volume.id)
    for ip in instance.list_ips_all():
        instance.delete_ip(ip=ip.id)
    instance.delete_security_group(security_group_id=server.security_group.id)
    instance.delete_placement_group(placement_group_id=server.placement_group.id)
    ipam.release_ip(ip_id=booked.id)
    vpcs.delete_private_network(private_network_id=network.id)
    vpcs.delete_vpc(vpc_id=vpc.id)
    assert lbs.list_lbs_all() + lbs.list_i_ps_all() + ipam.list_i_ps_all() + vpcs.list_vp_cs_all() == []
    assert instance.list_servers_all() + instance.list_security_groups_all() == []


def test_keys_and_records(client):
    iam, dns = IamV1Alpha1API(client), domain_v2.DomainV2Beta1API(client)
    iam.create_ssh_key(name="ours", public_key=f"{PUBLIC_KEY} a comment")
    assert [key.public_key for key in iam.list_ssh_keys_all()] == [PUBLIC_KEY]
    with pytest.raises(ScalewayException, match="already_exists"):
        iam.create_ssh_key(name="again", public_key=PUBLIC_KEY)
    assert [zone.domain for zone in dns.list_dns_zones_all(domain="")] == ["example.com"]
    record = domain_v2.Record(data="192.0.2.1", name="api", priority=0, ttl=300, type_="A", id="", comment="ours")
    change = domain_v2.RecordChange(add=domain_v2.RecordChangeAdd([record]))
    dns.update_dns_zone_records(dns_zone="example.com", changes=[change], disallow_new_zone_creation=True)
    assert [each.comment for each in dns.list_dns_zone_records_all(dns_zone="example.com", name="api")] == ["ours"]


def test_prices_agree_between_the_apis(client):
    instance = InstanceUtilsV1API(client)
    products = ProductCatalogV2Alpha1PublicCatalogAPI(client).list_public_catalog_products_all(zone=ZONE)
    prices = {product.product: product.price.retail_price for product in products}
    for name, offer in instance.list_servers_types().servers.items():
        assert prices[name].nanos == Decimal(str(offer.hourly_price)) * 10**9
    assert instance.get_server_types_availability().servers["PRO2-S"].availability == "available"
    assert [kind.pricing for kind in block_v1.BlockV1API(client).list_volume_types_all()] == [
        prices["Volume Low Latency 5K"],
        prices["Volume Low Latency 15K"],
    ]
    nodes = [each.properties.load_balancer.node for each in products if each.properties.load_balancer]
    types = lb_v1.LbV1ZonedAPI(client).list_lb_types_all()
    assert [node.offer_id for node in nodes if node] == [kind.name for kind in types]
