"""DigitalOcean's VPC NAT gateways. They are only read."""

from __future__ import annotations

from ...engine.http_client import ApiError, Json
from ...model.resources import NatGateway
from .base import DigitalOceanAdapter

_OUT_OF_SERVICE = ("DELETING", "ERROR", "INVALID")
_CANNOT_READ = (
    "DigitalOcean does not let this token read NAT gateways, so the gateway of the private droplets is not checked. "
    "Those droplets reach the API's load balancer from the gateway's address, which this run cannot admit. "
    "Give the token the scope nat_gateway:read or, if you restrict the API, add that address to allowed_cidrs."
)


class NatGateways(DigitalOceanAdapter[NatGateway]):
    kind = NatGateway

    def search(self, term: str) -> list[NatGateway]:
        """Return the gateways of the VPC with this id."""
        try:
            items = self.client.cached_items("vpc_nat_gateways")
        except ApiError as error:
            if error.status not in (403, 404):  # 404 is for an account that is not offered the product
                raise
            self.runtime.warnings.append(_CANNOT_READ)
            return [NatGateway(name="", network_id=term, is_readable=False)]
        return [
            _gateway(item, link)
            for item in items
            for link in item.get("vpcs") or ()
            if link.get("vpc_uuid") == term and item.get("state") not in _OUT_OF_SERVICE
        ]


def _gateway(item: Json, link: Json) -> NatGateway:
    public = (item.get("egresses") or {}).get("public_gateways") or ()
    addresses = [address["ipv4"] for address in public if address.get("ipv4")]
    return NatGateway(
        id=item["id"],
        name=item.get("name") or "",
        network_id=link["vpc_uuid"],
        address=next(iter(addresses), ""),
        more_addresses=tuple(addresses[1:]),
        # The API's description has this field only in a request, so a reply without it proves nothing.
        is_default_route=link.get("default_gateway") is not False,
    )
