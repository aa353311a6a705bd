"""Neutron's security groups."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

from ...engine.http_client import Json, tolerating
from ...engine.runtime import in_parallel
from ...model.resources import ANYWHERE, MEMBERS, MEMBERS_OVER_IPV6, Firewall, Rule
from .base import NeutronAdapter, without_empty

with suppress(ImportError):  # the registry reports it
    from openstack.network.v2.security_group import SecurityGroup

_PROTOCOLS = {"0": "any", "1": "icmp", "6": "tcp", "17": "udp", "58": "icmp", "ipv6-icmp": "icmp"}


class SecurityGroups(NeutronAdapter[Firewall]):
    kind, noun = Firewall, "security_group"

    def list_all(self) -> list[Firewall]:
        return [self._model(item) for item in self.own_items()]

    def create(self, wanted: Firewall) -> Firewall:
        group = self.create_marked(self.client.network.create_security_group, wanted.mark, name=wanted.name)
        return self._converge(group, wanted)

    def update(self, before: Firewall, after: Firewall) -> Firewall:
        self.retag(SecurityGroup, before, after)
        if (before.rules, before.drifted) == (after.rules, after.drifted):
            return after
        return self._converge(before.raw, after)

    def delete(self, to_delete: Firewall) -> None:
        with tolerating(404):
            self.client.network.delete_security_group(to_delete.id)

    def _converge(self, group: Json, wanted: Firewall) -> Firewall:
        """Give the group the wanted rules. New rules are added before old ones are deleted, so no connection is cut."""
        present = {_rule(item) for item in _inbound(group)}
        bodies = [_body(rule) for rule in sorted(wanted.rules - present)]
        if not _allows_all_egress(group):
            bodies.append({"direction": "egress", "ethertype": "IPv4"})
        if bodies:
            self._add_rules(group["id"], bodies, wanted)
        unwanted = [item["id"] for item in _inbound(group) if _rule(item) not in wanted.rules]
        in_parallel(self._delete_rule, unwanted)
        return Firewall(**self.common_fields(group), rules=wanted.rules)

    def _add_rules(self, group_id: str, bodies: list[Json], wanted: Firewall) -> None:
        rules = [{**body, "security_group_id": group_id} for body in bodies]
        for rule in rules:
            if "remote_group_id" in rule:
                rule["remote_group_id"] = group_id

        def create() -> bool:
            self.from_sdk(lambda: self.client.network.create_security_group_rules(rules))
            return True

        def find_created() -> bool | None:
            now = self.one_from_sdk(lambda: self.client.network.get_security_group(group_id))
            return (wanted.rules <= self._model(now).rules and _allows_all_egress(now)) or None

        self.client.create_once(create, find_created)

    def _delete_rule(self, rule_id: str) -> None:
        with tolerating(404):
            self.client.network.delete_security_group_rule(rule_id)

    def _model(self, item: Json) -> Firewall:
        return Firewall(
            **self.common_fields(item),
            rules=frozenset(map(_rule, _inbound(item))),
            drifted=not _allows_all_egress(item),
        )


def _inbound(group: Json) -> Iterable[Json]:
    return _rules(group, "ingress")


def _rules(group: Json, direction: str) -> list[Json]:
    rules = group.get("security_group_rules") or ()
    return [{**item, "security_group_id": group["id"]} for item in rules if item.get("direction") == direction]


def _allows_all_egress(group: Json) -> bool:
    return Rule("any", ANYWHERE) in map(_rule, _rules(group, "egress"))


def _rule(item: Json) -> Rule:
    ports = item.get("port_range_min") or 0, item.get("port_range_max") or 0
    if ports == (1, 65535):
        ports = (0, 0)
    protocol: str = item.get("protocol") or "any"
    return Rule(_PROTOCOLS.get(protocol, protocol), _source(item), *ports)


def _source(item: Json) -> str:
    family = item.get("ethertype") or "IPv4"
    remote_group = item.get("remote_group_id") or item.get("remote_address_group_id")
    if not remote_group:
        return item.get("remote_ip_prefix") or ("::/0" if family == "IPv6" else ANYWHERE)
    if remote_group == item["security_group_id"]:
        return MEMBERS_OVER_IPV6 if family == "IPv6" else MEMBERS
    return f"{family} group {remote_group}"


def _body(rule: Rule) -> Json:
    ipv6 = ":" in rule.source or rule.source == MEMBERS_OVER_IPV6
    protocol = {"any": None, "icmp": "ipv6-icmp" if ipv6 else "icmp"}.get(rule.protocol, rule.protocol)
    return without_empty(
        direction="ingress",
        ethertype="IPv6" if ipv6 else "IPv4",
        protocol=protocol,
        port_range_min=rule.first_port,
        port_range_max=rule.last_port,
        **{"remote_group_id" if rule.source in (MEMBERS, MEMBERS_OVER_IPV6) else "remote_ip_prefix": rule.source},
    )
