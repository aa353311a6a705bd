"""Scaleway's Public Gateways, with their addresses, their attachments and their SSH bastions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from ...engine.adapter import deleted_meanwhile, raise_if_failed, while_busy
from ...engine.http_client import ApiError, Json, tolerating
from ...engine.runtime import Runtime
from ...model.errors import About
from ...model.marks import Mark, Part
from ...model.resources import NatGateway, NatGatewayAddress, Resource, SshKey, Status
from .base import NETWORKS, PRIVATE_IPS, Endpoint, EndpointAdapter, common_fields, read_mark, retagged
from .client import ZONES_WITH_FEWER_PRODUCTS, ScalewayClient
from .networks import holder_of
from .ssh_keys import SshKeys

R = TypeVar("R", bound=Resource)

GATEWAYS = Endpoint(lambda client: client.gateway.list_gateways, "gateways", skipped_zones=ZONES_WITH_FEWER_PRODUCTS)
GATEWAY_IPS = Endpoint(lambda client: client.gateway.list_i_ps, "ips", skipped_zones=ZONES_WITH_FEWER_PRODUCTS)
GATEWAY_REMEDY = "Give the API key the permission set VPCGatewayFullAccess"
_GATEWAY_NIC = "vpc_gateway_network"
_STATUSES = {
    "running": Status.ACTIVE,
    "stopped": Status.STOPPED,
    "locked": Status.PAUSED,
    "failed": Status.ERROR,
    "deleting": Status.DELETING,
}
# The attribute `key` of a gateway's mark is the digest of the key that its bastion has copied. While that key may be in
# the project it is this word, so that the next run finishes the work of an interrupted one.
_COPYING = "copying"
_CANNOT_READ = (
    "The network has a Public Gateway that this API key cannot read. If it pushes a default route, servers do not "
    "answer on their public addresses. To have that checked, give the key the permission set VPCGatewayReadOnly."
)


class _GatewayAdapter(EndpointAdapter[R]):
    filters_by_cluster = True

    def list_all(self) -> Sequence[R]:
        """While no network's mark records a gateway, the API key needs no permission for this list."""
        try:
            # An address can outlive its network, so addresses are always read. Every gateway has one.
            return super().list_all() if self.is_any_gateway_recorded() or self.items(GATEWAY_IPS) else []
        except ApiError as error:
            if error.status not in (403, 404, 501) or self.is_any_gateway_recorded():
                raise
            return []


class GatewayAddresses(_GatewayAdapter[NatGatewayAddress]):
    kind = NatGatewayAddress
    endpoint = GATEWAY_IPS

    def to_resources(self, items: Sequence[Json], cluster: str = "") -> list[NatGatewayAddress]:
        return [
            NatGatewayAddress(
                **{**common_fields(item), "name": item.get("address") or ""},
                address=item.get("address") or "",
                gateway_id=item.get("gateway_id") or "",
            )
            for item in items
        ]

    def create(self, wanted: NatGatewayAddress) -> NatGatewayAddress:
        return self.to_resources([self.create_marked(GATEWAY_IPS, wanted, self.client.gateway.create_ip, {})])[0]

    def send_delete(self, to_delete: NatGatewayAddress) -> None:
        self.client.gateway.delete_ip(zone=to_delete.zone, ip_id=to_delete.id)


class PublicGateways(_GatewayAdapter[NatGateway]):
    kind = NatGateway
    endpoint = GATEWAYS
    deletes_slowly = True

    def __init__(self, runtime: Runtime, client: ScalewayClient) -> None:
        super().__init__(runtime, client)
        self._keys = SshKeys(runtime, client)

    def to_resources(self, items: Sequence[Json], cluster: str = "") -> list[NatGateway]:
        return [_gateway(item, self._own_link(item)) for item in items]

    def search(self, term: str) -> list[NatGateway]:
        """Return the gateways that serve the private network with this id.

        IPAM shows whether there is one. So only a network with a gateway needs the permission to read gateways.
        """
        sources = self._route_sources(term)
        holders = [holder_of(ip) for source in sources for ip in self.items(PRIVATE_IPS, private_network_id=source)]
        if not any(holder.get("type") == _GATEWAY_NIC for holder in holders):
            return []
        try:
            items = self.client.items_in_all_zones(self.client.gateway.list_gateways, "gateways")
        except ApiError as error:
            if error.code != "permissions_denied":
                raise
            self.runtime.warnings.append(_CANNOT_READ)
            return [NatGateway(name="", network_id=term, is_readable=False)]
        found = []
        for item in items:
            for link in _links(item):
                if link.get("private_network_id") in sources and link.get("status") != "detaching":
                    gateway = replace(_gateway(item, link), network_id=term)
                    # Several attachments of one gateway can serve this network, so they need different ids.
                    is_own = link is self._own_link(item)
                    found.append(gateway if is_own else replace(gateway, id=link.get("id") or item["id"], mark=None))
        return found

    def create(self, wanted: NatGateway) -> NatGateway:
        """Create the gateway with its bastion turned off, because a new bastion admits everyone."""
        arguments = {"name": wanted.name, "type_": wanted.size, "ip_id": wanted.address_id}
        item = self.create_marked(
            GATEWAYS,
            wanted,
            self.client.gateway.create_gateway,
            {**arguments, "enable_smtp": False, "enable_bastion": False},
            is_not_deleting=lambda item: item.get("status") != "deleting",
        )
        return self.update(replace(wanted, id=item["id"]), wanted)

    def update(self, before: NatGateway, after: NatGateway) -> NatGateway:
        """Set up the bastion first. Until the gateway is attached, its bastion leads nowhere."""
        now = self._settled(before)
        now = self._set_bastion(now, after) if after.bastion_cidrs else self._turn_bastion_off(now)
        return self._attach(now, after.network_id)

    def send_delete(self, to_delete: NatGateway) -> None:
        self._delete_keys(to_delete)
        place = {"zone": to_delete.zone}
        if to_delete.attachment_id:
            with tolerating(404):
                self.client.gateway.delete_gateway_network(**place, gateway_network_id=to_delete.attachment_id)
            self._wait(to_delete, lambda now: "attached" if now and now.attachment_id else None)
        self.client.gateway.delete_gateway(**place, gateway_id=to_delete.id, delete_ip=False)

    def _set_bastion(self, now: NatGateway, after: NatGateway) -> NatGateway:
        now = self._allow(now, after.bastion_cidrs)
        if now.bastion_cidrs and now.bastion_key_digest == after.bastion_key_digest:
            return now
        added = []
        try:
            if after.bastion_key and after.mark:
                now, mark = self._record_key(now, _COPYING), Mark(after.mark.cluster, Part.SSH_KEY)
                added.append(self._keys.create(SshKey(name=now.name, mark=mark, public_key=after.bastion_key)))
            if now.bastion_cidrs:
                self.client.gateway.refresh_ssh_keys(zone=now.zone, gateway_id=now.id)
            else:
                self.client.gateway.update_gateway(zone=now.zone, gateway_id=now.id, enable_bastion=True)
            now = self._settled(now)
        finally:
            self._delete_keys(now, added)
        # It is not documented whether turning the bastion on keeps its ranges.
        return self._record_key(self._allow(now, after.bastion_cidrs), after.bastion_key_digest)

    def _turn_bastion_off(self, now: NatGateway) -> NatGateway:
        if now.raw.get("bastion_enabled"):
            self.client.gateway.update_gateway(zone=now.zone, gateway_id=now.id, enable_bastion=False)
            now = self._settled(now)
        self._delete_keys(now)
        return self._record_key(now, "")

    def _allow(self, now: NatGateway, cidrs: frozenset[str]) -> NatGateway:
        if _allowed(now.raw) == cidrs:
            return now
        self.client.gateway.set_bastion_allowed_i_ps(zone=now.zone, gateway_id=now.id, ip_ranges=sorted(cidrs))
        return self._settled(now)

    def _record_key(self, now: NatGateway, value: str) -> NatGateway:
        if now.mark is None or now.bastion_key_digest == value:
            return now
        tags = retagged(now.raw.get("tags") or (), now, replace(now, mark=now.mark.with_attributes(key=value)))
        self.client.gateway.update_gateway(zone=now.zone, gateway_id=now.id, tags=tags)
        return self._settled(now)

    def _delete_keys(self, gateway: NatGateway, added: Sequence[SshKey] = ()) -> None:
        """Take the cluster's keys out of the project. The list may not show yet those that were just `added`."""
        for key in added:
            self._keys.delete(key)
        if gateway.mark and gateway.bastion_key_digest == _COPYING:
            for key in self._keys.in_project():
                if key.belongs_to(gateway.mark.cluster) and key not in added:
                    self._keys.delete(key)

    def _attach(self, now: NatGateway, network_id: str) -> NatGateway:
        api, settings = self.client.gateway, {"zone": now.zone, "enable_masquerade": True, "push_default_route": True}

        def find() -> Json | None:
            links = _links(self._read(now) or {})
            return next((link for link in links if link.get("private_network_id") == network_id), None)

        if now.network_id != network_id:
            self.client.create_once(
                lambda: api.create_gateway_network(**settings, gateway_id=now.id, private_network_id=network_id), find
            )
        elif not (now.is_default_route and now.translates):
            api.update_gateway_network(**settings, gateway_network_id=now.attachment_id)
        else:
            return now
        return self._settled(now, network_id)

    def _settled(self, gateway: NatGateway, network_id: str = "") -> NatGateway:
        """Wait until the gateway runs and, with `network_id`, is attached. Return it as it is then."""

        def waiting_for(now: NatGateway | None) -> str | None:
            is_detached = now and now.status is Status.ACTIVE and network_id not in ("", now.network_id)
            return "not attached" if is_detached else while_busy(now)

        now = self._wait(gateway, waiting_for)
        if now is None:
            raise deleted_meanwhile(gateway)
        return raise_if_failed(now)

    def _wait(self, gateway: NatGateway, waiting_for: Callable[[NatGateway | None], str | None]) -> NatGateway | None:
        """Poll the gateway itself. A list that lags could show it as finished before the work has begun."""

        def read() -> NatGateway | None:
            item = self._read(gateway)
            return self.to_resources([item])[0] if item else None

        now = read()
        if not waiting_for(now):
            return now
        return self.runtime.watcher.until(("gateway", gateway.id), read, waiting_for, About(gateway, with_id=True))

    def _read(self, gateway: NatGateway) -> Json | None:
        with tolerating(404):
            return {**self.client.gateway.get_gateway(zone=gateway.zone, gateway_id=gateway.id), "zone": gateway.zone}
        return None

    def _own_link(self, item: Json) -> Json:
        """Return a marked gateway's attachment to the network of the same cluster. It is empty if there is none."""
        mark = read_mark(item)
        if not (mark and _links(item)):
            return {}
        own = {
            network["id"] for network in self.items(NETWORKS) if read_mark(network) == Mark(mark.cluster, Part.NETWORK)
        }
        return next((link for link in _links(item) if link.get("private_network_id") in own), {})

    def _route_sources(self, network_id: str) -> list[str]:
        """Return the networks whose default routes this one gets: itself or, if it asks for that, its whole VPC."""
        networks = self.items(NETWORKS)
        own: Json = next((item for item in networks if item["id"] == network_id), {})
        if not own.get("default_route_propagation_enabled"):
            return [network_id]
        return [item["id"] for item in networks if item.get("vpc_id") == own.get("vpc_id")]


def _links(item: Json) -> list[Json]:
    return item.get("gateway_networks") or []


def _allowed(item: Json) -> frozenset[str]:
    return frozenset(cidr if "/" in cidr else f"{cidr}/32" for cidr in item.get("bastion_allowed_ips") or ())


def _gateway(item: Json, link: Json) -> NatGateway:
    fields, ip = common_fields(item), item.get("ipv4") or {}
    status, state = _STATUSES.get(item.get("status") or "", Status.BUSY), item.get("status") or ""
    if status is Status.ACTIVE and link and link.get("status") != "ready":
        status, state = Status.BUSY, f"not attached ({link.get('status')})"
    return NatGateway(
        **fields,
        status=status,
        state=state,
        size=item.get("type") or "",
        network_id=link.get("private_network_id") or "",
        attachment_id=link.get("id") or "",
        other_network_ids=tuple(other.get("private_network_id") or "" for other in _links(item) if other is not link),
        address=ip.get("address") or "",
        address_id=ip.get("id") or "",
        is_default_route=bool(link.get("push_default_route")),
        translates=link.get("masquerade_enabled") is not False,
        bastion_cidrs=_allowed(item) if item.get("bastion_enabled") else frozenset(),
        bastion_key_digest=fields["mark"].attributes.get("key", "") if fields["mark"] else "",
        bastion_port=item.get("bastion_port") or 0,
    )
