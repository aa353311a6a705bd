"""Scaleway's flexible IPs. Servers and load balancers have separate pools of them."""

from __future__ import annotations

from collections.abc import Sequence

from ...engine.http_client import Json
from ...engine.runtime import in_parallel
from ...model.resources import FloatingIP, Status
from ..replies import UNKNOWN_HOLDER
from .base import BALANCER_IPS, SERVER_IPS, Endpoint, ScalewayAdapter, common_fields, retagged, tags_differ

_STATUSES = {"pending": Status.BUSY, "error": Status.ERROR}


class FlexibleIPs(ScalewayAdapter[FloatingIP]):
    kind = FloatingIP

    def list_all(self) -> Sequence[FloatingIP]:
        return [_floating_ip(item) for pool in in_parallel(self.items, (SERVER_IPS, BALANCER_IPS)) for item in pool]

    def create(self, wanted: FloatingIP) -> FloatingIP:
        target = {"server": wanted.target_id} if wanted.target_id else {}
        body: Json = {"is_ipv6": False} if wanted.for_balancer else {"type": "routed_ipv4", **target}
        return _floating_ip(self.post(_pool(wanted), wanted, body))

    def update(self, before: FloatingIP, after: FloatingIP) -> FloatingIP:
        body: Json = {}
        if tags_differ(before, after):
            body["tags"] = retagged((before.raw or {}).get("tags") or (), before, after)
        if before.target_id != after.target_id:
            if after.for_balancer:
                raise self._cannot("moved between load balancers")
            body["server"] = after.target_id or None
        return _floating_ip(self.patch(_pool(after), after, body)) if body else after

    def delete(self, to_delete: FloatingIP) -> None:
        self.client.delete(self.path(_pool(to_delete), to_delete.zone, to_delete.id))


def _pool(ip: FloatingIP) -> Endpoint:
    return BALANCER_IPS if ip.for_balancer else SERVER_IPS


def _floating_ip(item: Json) -> FloatingIP:
    state = item.get("state") or ""
    address = item.get("ip_address") or item.get("address") or item.get("prefix") or ""
    is_used = state == "attached" or bool(item.get("server"))
    return FloatingIP(
        **{**common_fields(item), "name": address},
        status=_STATUSES.get(state, Status.ACTIVE),
        state=state,
        address=address,
        target_id=item.get("lb_id") or (item.get("server") or {}).get("id") or (UNKNOWN_HOLDER if is_used else ""),
        for_balancer="ip_address" in item,
    )
