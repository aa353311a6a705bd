"""Scaleway's Public Gateways. They are only read."""

from __future__ import annotations

from ...engine.http_client import ApiError, Json
from ...model.resources import NatGateway
from .base import NETWORKS, PRIVATE_IPS, ScalewayAdapter
from .networks import holder_of

_GATEWAY_NIC = "vpc_gateway_network"
_CANNOT_READ = (
    "The network has a Public Gateway that this API key cannot read. If it pushes a default route, servers do not "
    "answer on their public addresses. To have that checked, give the key the permission set VPCGatewayReadOnly."
)


class PublicGateways(ScalewayAdapter[NatGateway]):
    kind = NatGateway

    def search(self, term: str) -> list[NatGateway]:
        """Return the gateways that serve the private network with this id.

        IPAM shows whether there is one. So only a network with a gateway needs the permission to read gateways.
        """
        holders = [
            holder_of(ip)
            for network_id in self._route_sources(term)
            for ip in self.items(PRIVATE_IPS, private_network_id=network_id)
        ]
        if not any(holder.get("type") == _GATEWAY_NIC for holder in holders):
            return []
        try:
            items = self.client.items_in_all_zones(self.client.gateway.list_gateways, "gateways")
        except ApiError as error:
            if error.code != "permissions_denied":
                raise
            self.runtime.warnings.append(_CANNOT_READ)
            return [NatGateway(name="", network_id=term, is_readable=False)]
        sources = self._route_sources(term)
        return [
            _gateway(item, link, term)
            for item in items
            for link in item.get("gateway_networks") or ()
            if link.get("private_network_id") in sources and link.get("status") != "detaching"
        ]

    def _route_sources(self, network_id: str) -> list[str]:
        """Return the networks whose default routes this one gets: itself or, if it asks for that, its whole VPC."""
        networks = self.items(NETWORKS)
        own: Json = next((item for item in networks if item["id"] == network_id), {})
        if not own.get("default_route_propagation_enabled"):
            return [network_id]
        return [item["id"] for item in networks if item.get("vpc_id") == own.get("vpc_id")]


def _gateway(item: Json, link: Json, network_id: str) -> NatGateway:
    address = (item.get("ipv4") or {}).get("address")
    return NatGateway(
        id=link.get("id") or item["id"],
        name=item.get("name") or "",
        network_id=network_id,
        address=address or "",
        is_default_route=bool(link.get("push_default_route")),
        translates=link.get("masquerade_enabled") is not False,
    )
