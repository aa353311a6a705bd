"""Scaleway's VPCs and private networks, and the devices that IPAM lists on them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ...engine.http_client import Json
from ...model.resources import Network, NetworkAttachment, Vpc
from .. import replies
from .base import (
    NETWORKS,
    PRIVATE_IPS,
    SERVERS,
    VPCS,
    EndpointAdapter,
    ScalewayAdapter,
    common_fields,
    read_mark,
    retagged,
)

SERVER_NIC = "instance_private_nic"
BALANCER_NIC = "lb_server"
_DEVICE_KINDS = {SERVER_NIC: "server", BALANCER_NIC: "load_balancer"}


class Vpcs(EndpointAdapter[Vpc]):
    kind = Vpc
    endpoint = VPCS

    def to_resources(self, items: Sequence[Json], cluster: str = "") -> list[Vpc]:
        return [Vpc(**common_fields(item)) for item in items]

    def create(self, wanted: Vpc) -> Vpc:
        arguments = {"name": wanted.name, "enable_routing": True, "enable_transitivity": None}
        return Vpc(**common_fields(self.create_marked(VPCS, wanted, self.client.vpc.create_vpc, arguments)))

    def send_delete(self, to_delete: Vpc) -> None:
        self.client.vpc.delete_vpc(region=self.client.location.region, vpc_id=to_delete.id)


class Networks(EndpointAdapter[Network]):
    kind = Network
    endpoint = NETWORKS

    def to_resources(self, items: Sequence[Json], cluster: str = "") -> list[Network]:
        # Without these, one of our networks, or its VPC, would look unused.
        for item in filter(read_mark, items):
            replies.require([item], ["vpc_id", "subnets"], "private networks")
            replies.require(item["subnets"], ["id"], "private networks")
        return [
            Network(**common_fields(item), cidr=_ipv4_range(item), vpc_id=item.get("vpc_id") or "") for item in items
        ]

    def create(self, wanted: Network) -> Network:
        arguments = {
            "name": wanted.name,
            "vpc_id": wanted.vpc_id,
            "subnets": [wanted.cidr] if wanted.cidr else None,
            "default_route_propagation_enabled": False,
        }
        item = self.create_marked(NETWORKS, wanted, self.client.vpc.create_private_network, arguments)
        return self.to_resources([item])[0]

    def update(self, before: Network, after: Network) -> Network:
        """Write the mark's attributes."""
        tags, region = retagged(before.raw.get("tags") or (), before, after), self.client.location.region
        self.client.vpc.update_private_network(region=region, private_network_id=before.id, tags=tags)
        return after

    def send_delete(self, to_delete: Network) -> None:
        self.client.vpc.delete_private_network(region=self.client.location.region, private_network_id=to_delete.id)


class NetworkAttachments(ScalewayAdapter[NetworkAttachment]):
    """One attachment for each device on a network, and one for each address that is only reserved."""

    kind = NetworkAttachment

    def list_all(self) -> Sequence[NetworkAttachment]:
        addresses = self.items(PRIVATE_IPS)
        for ip in addresses:
            if holder_of(ip).get("type") in _DEVICE_KINDS and not any((ip.get("source") or {}).values()):
                raise replies.incomplete("private addresses", ip, "source")
        private_ips = by_network_and_holder(addresses, self.items(NETWORKS))
        has_nics = any(holder_of(ips[0]).get("type") == SERVER_NIC for ips in private_ips.values())
        servers = self.items(SERVERS) if has_nics else []
        owners = {nic["id"]: server["id"] for server in servers for nic in nics_of(server)}
        return [_attachment(network_id, ips, owners) for (network_id, _holder), ips in private_ips.items()]


def _ipv4_range(network: Json) -> str:
    ranges = (item.get("subnet") for item in network.get("subnets") or ())
    return next((cidr for cidr in ranges if cidr and ":" not in cidr), "")


def nics_of(server: Json) -> list[Json]:
    """Return a server's private network interfaces."""
    return [nic for nic in server.get("private_nics") or () if nic.get("id") and nic.get("private_network_id")]


def _attachment(network_id: str, ips: Sequence[Json], servers_by_nic: dict[str, str]) -> NetworkAttachment:
    holder, addresses = holder_of(ips[0]), addresses_of(ips)
    device_id, device_kind = holder.get("id") or "", holder.get("type") or "booked address"
    return NetworkAttachment(
        **{**common_fields(ips[0]), "name": holder.get("name") or addresses[0], "zone": "", "mark": None},
        network_id=network_id,
        subnet_ids=(network_id,) * len(addresses),
        address=addresses[0],
        addresses=addresses,
        device_id=servers_by_nic.get(device_id, device_id),
        device_kind=_DEVICE_KINDS.get(device_kind, device_kind),
    )


def holder_of(ip: Json) -> Json:
    """Return the device that has an IPAM address. It is empty for an address that is only reserved."""
    return ip.get("resource") or {}


def addresses_of(ips: Iterable[Json]) -> tuple[str, ...]:
    """Return the addresses of IPAM items without their prefix length, IPv4 first."""
    return tuple(sorted((ip["address"].partition("/")[0] for ip in ips), key=lambda address: ":" in address))


def by_network_and_holder(ips: Iterable[Json], networks: Iterable[Json]) -> dict[tuple[str, str], list[Json]]:
    """Group IPAM items by the ids of their network and their device. Public addresses are left out."""
    by_subnet = {
        item["id"]: network["id"] for network in networks for item in network.get("subnets") or () if item.get("id")
    }
    private_ips = defaultdict(list)
    for ip in sorted(ips, key=lambda ip: ":" in ip["address"]):
        source = ip.get("source") or {}
        if network_id := source.get("private_network_id") or by_subnet.get(source.get("subnet_id")):
            private_ips[network_id, holder_of(ip).get("id") or ip["id"]].append(ip)
    return dict(private_ips)
