"""Finds the changes that let more addresses reach the API or SSH. Pure."""

from __future__ import annotations

import ipaddress
from collections.abc import Collection, Iterable, Iterator, Sequence

from ..cluster import api, networking
from ..engine.placeholders import is_placeholder
from ..engine.plan import AnyChange
from ..engine.state import CloudState
from ..model.marks import Part
from ..model.resources import ANYWHERE, MEMBERS, Firewall, FloatingIP, LoadBalancer, Port, Rule, Server
from ..resources.firewall import SSH_PORT
from .dangers import API, PUBLIC_ADDRESS, SSH, Opening
from .request import Request


def openings(state: CloudState, changes: Sequence[AnyChange], request: Request) -> list[Opening]:
    """`state` is as it is before the changes. The cluster's own addresses are still in the result."""
    found: list[Opening] = []
    for change in changes:
        before, after = change.before, change.after
        if isinstance(after, Firewall):
            found += _of_firewall(before.rules if isinstance(before, Firewall) else (), after, request.api_port)
        elif isinstance(after, LoadBalancer):
            found += _of_balancer(state, before if isinstance(before, LoadBalancer) else None, after, request)
        elif isinstance(after, FloatingIP) and after.target_id != getattr(before, "target_id", ""):
            found += _of_address(state, changes, after, request.cluster)
    return list(
        {
            (opening.resource.kind, opening.resource.name, opening.service, opening.source): opening
            for opening in found
        }.values()
    )


def from_outside(
    state: CloudState, changes: Sequence[AnyChange], request: Request, found: Sequence[Opening]
) -> list[Opening]:
    """Leave out the cluster's own subnet and public addresses, which must always be let in."""
    if all(opening.source in (PUBLIC_ADDRESS, ANYWHERE) for opening in found):
        return list(found)
    after = state.after(changes)
    subnet = networking.find_subnet(after, request.cluster, request.network, request.subnet)
    if subnet is None:
        return list(found)
    own = {subnet.cidr}
    if any(opening.source.endswith("/32") for opening in found):
        own |= api.own_ranges(state, request.cluster, subnet) | api.own_ranges(after, request.cluster, subnet)
    return [opening for opening in found if opening.source not in own]


def notices(state: CloudState, changes: Sequence[AnyChange], request: Request) -> list[str]:
    """A list of removed ranges does not show that the API is now open, so this says it in words."""
    opened = [opening for opening in openings(state, changes, request) if opening.was_restricted]
    return [f"This will {opening}." for opening in from_outside(state, changes, request, opened)]


def is_within(source: str, others: Collection[str]) -> bool:
    """Whether one of the other sources already admits all of this one."""
    if source in others:
        return True
    inner = _network(source)
    outers = [outer for outer in map(_network, others) if inner and outer and outer.version == inner.version]
    return any(inner.subnet_of(outer) for outer in outers)  # type: ignore[union-attr, arg-type]


def _network(source: str) -> ipaddress.IPv4Network | ipaddress.IPv6Network | None:
    try:
        return ipaddress.ip_network(source)
    except ValueError:  # a tag, a group or a public address
        return None


def _new_sources(resource: Firewall | LoadBalancer, service: str, old: set[str], new: set[str]) -> Iterator[Opening]:
    for source in sorted(new - {MEMBERS}):
        # What is not known yet is an address or a range of the cluster itself.
        if not is_placeholder(source) and not is_within(source, old):
            yield Opening(resource, service, source, was_restricted=bool(old))


def _of_firewall(old_rules: Collection[Rule], firewall: Firewall, api_port: int) -> Iterator[Opening]:
    yield from _new_sources(firewall, SSH, _sources(old_rules, SSH_PORT), _sources(firewall.rules, SSH_PORT))
    if not any(rule.first_port == rule.last_port == api_port for rule in firewall.rules):
        return  # it does not guard the control plane
    # When the API moves to another port, those who could reach the old port gain nothing.
    moved = [rule for rule in old_rules if rule not in firewall.rules and rule.first_port != SSH_PORT]
    old = _sources(old_rules, api_port) or {rule.source for rule in moved}
    yield from _new_sources(firewall, API, old, _sources(firewall.rules, api_port))


def _sources(rules: Iterable[Rule], port: int) -> set[str]:
    return {
        rule.source
        for rule in rules
        if rule.protocol in ("tcp", "any") and (not rule.first_port or rule.first_port <= port <= rule.last_port)
    }


def _of_balancer(
    state: CloudState, before: LoadBalancer | None, after: LoadBalancer, request: Request
) -> Iterator[Opening]:
    is_for_api = after.mark == api.api_mark(request.cluster)
    if is_for_api and before is None and after.public:
        yield Opening(after, API, PUBLIC_ADDRESS, was_restricted=False)
    if not state.capabilities.balancer(after.driver).filters_clients:
        return  # the members' firewall decides

    def clients(balancer: LoadBalancer | None, service: str) -> set[str]:
        sources: set[str] = set()
        for listener in balancer.listeners if balancer else ():
            leads_to_api = is_for_api or listener.target_port == request.api_port
            if service == (SSH if listener.target_port == SSH_PORT else API if leads_to_api else ""):
                sources |= listener.allowed_cidrs or {ANYWHERE}
        return sources

    for service in (API, SSH):
        yield from _new_sources(after, service, clients(before, service), clients(after, service))


def _of_address(state: CloudState, changes: Sequence[AnyChange], ip: FloatingIP, cluster: str) -> Iterator[Opening]:
    """An address that is attached to the API's load balancer, or to a member that exists."""
    is_for_member = ip.mark is not None and ip.mark.part == Part.MEMBER_ADDRESS
    if not ip.target_id or (is_for_member and is_placeholder(ip.target_id)):
        return
    if not is_for_member:
        balancer = api.api_balancer(state.after(changes), cluster)
        if balancer and ip.target_id in (balancer.id, balancer.port_id):
            before = api.api_balancer(state, cluster)
            was_private = before is not None and before.mark is not None and "private" in before.mark.attributes
            yield Opening(balancer, API, PUBLIC_ADDRESS, was_restricted=was_private)
            return
    port = state.by_id(Port, ip.target_id)
    for server in state.owned_by(Server, cluster):
        if server.id == (port.device_id if port else ip.target_id) and not server.public_ip:
            yield Opening(server, SSH, PUBLIC_ADDRESS, was_restricted=server.has_run)
