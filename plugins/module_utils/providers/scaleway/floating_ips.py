"""Scaleway's flexible IPs. Servers and load balancers have separate pools of them."""

from __future__ import annotations

from collections.abc import Sequence

from ...engine.http_client import Json, tolerating
from ...engine.runtime import in_parallel
from ...model.assignment import other_words, read_assignment, words_of
from ...model.resources import FloatingIP, Status
from ..replies import UNKNOWN_HOLDER
from .base import BALANCER_IPS, SERVER_IPS, ScalewayAdapter, common_fields, mark_tags, retagged, tags_differ, unwrapped

_STATUSES = {"pending": Status.BUSY, "error": Status.ERROR}


class FlexibleIPs(ScalewayAdapter[FloatingIP]):
    kind = FloatingIP

    def list_all(self) -> Sequence[FloatingIP]:
        return [_floating_ip(item) for pool in in_parallel(self.items, (SERVER_IPS, BALANCER_IPS)) for item in pool]

    def create(self, wanted: FloatingIP) -> FloatingIP:
        if wanted.for_balancer:
            return _floating_ip(self.create_marked(BALANCER_IPS, wanted, self.client.lb.create_ip, {"is_ipv6": False}))
        arguments: Json = {"type_": "routed_ipv4", "server": wanted.target_id or None}
        if wanted.assignment:
            arguments["tags"] = [*sorted(wanted.tags), *mark_tags(wanted.mark), *wanted.assignment.words]
        return _floating_ip(self.create_marked(SERVER_IPS, wanted, self.client.instance.create_ip, arguments))

    def update(self, before: FloatingIP, after: FloatingIP) -> FloatingIP:
        changes: Json = {}
        if tags_differ(before, after) or before.assignment != after.assignment:
            present = other_words((before.raw or {}).get("tags") or ())
            changes["tags"] = [*retagged(present, before, after), *words_of(after.assignment)]
        if before.target_id != after.target_id:
            if after.for_balancer:
                raise self._cannot("moved between load balancers")
            changes["server"] = after.target_id or None
        if not changes:
            return after
        if after.for_balancer:
            reply = self.client.lb.update_ip(zone=after.zone, ip_id=after.id, **changes)
        elif "server" in changes and not after.target_id:
            # Only null detaches an address, and the SDK cannot send null.
            reply = self.client.write("PATCH", f"/instance/v1/zones/{after.zone}/ips/{after.id}", changes) or {}
        else:
            reply = self.client.instance.update_ip(zone=after.zone, ip=after.id, **changes)
        return _floating_ip(unwrapped(BALANCER_IPS if after.for_balancer else SERVER_IPS, reply, after.zone))

    def delete(self, to_delete: FloatingIP) -> None:
        with tolerating(404):
            if to_delete.for_balancer:
                self.client.lb.release_ip(zone=to_delete.zone, ip_id=to_delete.id)
            else:
                self.client.instance.delete_ip(zone=to_delete.zone, ip=to_delete.id)


def _floating_ip(item: Json) -> FloatingIP:
    state = item.get("state") or ""
    address = item.get("ip_address") or item.get("address") or item.get("prefix") or ""
    is_used = state == "attached" or bool(item.get("server"))
    tags = item.get("tags") or ()
    return FloatingIP(
        **{**common_fields({**item, "tags": other_words(tags)}), "name": address, "raw": item},
        assignment=read_assignment(tags),
        status=_STATUSES.get(state, Status.ACTIVE),
        state=state,
        address=address,
        target_id=item.get("lb_id") or (item.get("server") or {}).get("id") or (UNKNOWN_HOLDER if is_used else ""),
        for_balancer="ip_address" in item,
    )
