"""What an operator provides before tenants arrive: public network, images and flavors."""

import openstack
from openstack.connection import Connection

from oslab import access_log, layout

PUBLIC_SUBNETS = {"public": "203.0.113.0/24", "public-2": "192.0.2.0/24"}
IMAGES = ("ubuntu", "ubuntu-next")
FLAVORS = {"m1.small": (1, 2048, 20), "m1.medium": (2, 4096, 40), "m1.large": (4, 8192, 80)}


def seed_network(admin: Connection) -> None:
    # Neutron's migrations would add these; its schema here comes from the models instead.
    for ethertype in ("IPv4", "IPv6"):
        admin.network.create_default_security_group_rule(
            direction="egress", ethertype=ethertype, used_in_default_sg=True, used_in_non_default_sg=True
        )
        admin.network.create_default_security_group_rule(
            direction="ingress",
            ethertype=ethertype,
            remote_group_id="PARENT",
            used_in_default_sg=True,
            used_in_non_default_sg=False,
        )
    public = admin.network.create_network(
        name="public", is_router_external=True, provider_network_type="flat", provider_physical_network="public"
    )
    for name, cidr in PUBLIC_SUBNETS.items():
        admin.network.create_subnet(name=name, network_id=public.id, cidr=cidr, ip_version=4, is_dhcp_enabled=False)


def seed_images(admin: Connection) -> None:
    for name in IMAGES:
        admin.image.create_image(
            name, data=name.encode() * 1024, disk_format="raw", container_format="bare", visibility="public"
        )


def seed_flavors(admin: Connection) -> None:
    for name, (vcpus, ram, disk) in FLAVORS.items():
        admin.compute.create_flavor(name=name, vcpus=vcpus, ram=ram, disk=disk)


def seed_all() -> None:
    access_log.mark_outgoing_requests()
    admin = openstack.connect(auth=layout.credentials("admin"), load_yaml_config=False, load_envvars=False)
    seed_network(admin)
    seed_images(admin)
    seed_flavors(admin)
