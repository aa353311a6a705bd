"""Neutron's security groups."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from ...engine.http_client import Json, tolerating
from ...engine.runtime import Runtime, in_parallel
from ...model import marks
from ...model.errors import CloudError
from ...model.marks import Mark
from ...model.resources import ANYWHERE, MEMBERS, MEMBERS_OVER_IPV6, Firewall, Rule
from ...model.rule_sources import group_source, is_over_ipv6, named_groups, source_group
from .base import NeutronAdapter, without_empty
from .client import OpenStackClient
from .service_markers import security_groups

with suppress(ImportError):  # the registry reports it
    from openstack.network.v2.security_group import SecurityGroup

_PROTOCOLS = {"0": "any", "1": "icmp", "6": "tcp", "17": "udp", "58": "icmp", "ipv6-icmp": "icmp"}


class SecurityGroups(NeutronAdapter[Firewall]):
    kind, noun = Firewall, "security_group"
    batch_size = 100  # more than a cluster has

    def __init__(self, runtime: Runtime, client: OpenStackClient) -> None:
        super().__init__(runtime, client)
        self._marks: dict[str, Mark] = {}  # of the security groups that are listed or were just created, by id

    def list_all(self) -> list[Firewall]:
        items = security_groups(self.client, markers=False)
        self._marks = {item["id"]: mark for item in items if (mark := self.common_fields(item)["mark"])}
        return [self._model(item) for item in items]

    def batch_key(self, wanted: Firewall) -> Hashable:
        """Put the security groups together whose rules name groups, because they may name each other."""
        return None if named_groups(wanted) else wanted.mark

    def create_many(self, wanted: Sequence[Firewall]) -> list[Firewall]:
        """Create all security groups first, and then their rules."""
        groups = in_parallel(self._create_empty, wanted)
        return in_parallel(lambda pair: self._converge(*pair), zip(groups, wanted, strict=True))

    def update(self, before: Firewall, after: Firewall) -> Firewall:
        self.retag(SecurityGroup, before, after)
        if (before.rules, before.drifted) != (after.rules, after.drifted):
            after = replace(self._converge(before.raw, after), mark=after.mark)
        if before.mark and after.mark and before.mark.attributes != after.mark.attributes:
            own_words = [word for word in before.description.split() if not marks.is_token(word)]
            description = " ".join([*after.mark.tokens, *own_words])
            self.client.network.update_security_group(after.id, description=description)
        return after

    def delete(self, to_delete: Firewall) -> None:
        """Delete the security group. Neutron also deletes the rules of other security groups that name it."""
        with tolerating(404):
            self.client.network.delete_security_group(to_delete.id)

    def _create_empty(self, wanted: Firewall) -> Json:
        description = " ".join(wanted.mark.tokens) if wanted.mark else ""
        create = partial(self.client.network.create_security_group, name=wanted.name, description=description)
        group = self.client.create_once(
            lambda: self.one_from_sdk(create), lambda: next(iter(self.own_items(description=description)), None)
        )
        if wanted.mark:
            self._marks[group["id"]] = wanted.mark
        return group

    def _converge(self, group: Json, wanted: Firewall) -> Firewall:
        """Give the group the wanted rules. New rules are added before old ones are deleted, so no connection is cut."""
        present = {item["id"]: self._rule(item) for item in _rules(group, "ingress")}
        new = sorted(wanted.rules.difference(present.values()))
        bodies = [self._body(rule, group["id"]) for rule in new]
        unwanted = {rule_id: rule for rule_id, rule in present.items() if rule not in wanted.rules}
        # Neutron refuses a rule that differs from an existing one only in its description.
        own = self._marks.get(group["id"])
        same = {MEMBERS: group_source(own.group), group_source(own.group): MEMBERS} if own else {}
        for rule_id, rule in list(unwanted.items()):
            if rule.source in same and replace(rule, source=same[rule.source]) in new:
                self._delete_rule(rule_id)
                del unwanted[rule_id]
        if not self._allows_all_egress(group):
            bodies.append({"direction": "egress", "ethertype": "IPv4"})
        if bodies:
            self._add_rules(group["id"], bodies, wanted)
        in_parallel(self._delete_rule, unwanted)
        return Firewall(**self.common_fields(group), rules=wanted.rules)

    def _add_rules(self, group_id: str, bodies: list[Json], wanted: Firewall) -> None:
        rules = [{**body, "security_group_id": group_id} for body in bodies]

        def create() -> bool:
            self.from_sdk(lambda: self.client.network.create_security_group_rules(rules))
            return True

        def find_created() -> bool | None:
            now = self.one_from_sdk(lambda: self.client.network.get_security_group(group_id))
            return (wanted.rules <= self._model(now).rules and self._allows_all_egress(now)) or None

        self.client.create_once(create, find_created)

    def _delete_rule(self, rule_id: str) -> None:
        with tolerating(404):
            self.client.network.delete_security_group_rule(rule_id)

    def _model(self, item: Json) -> Firewall:
        return Firewall(
            **self.common_fields(item),
            rules=frozenset(map(self._rule, _rules(item, "ingress"))),
            drifted=not self._allows_all_egress(item),
        )

    def _allows_all_egress(self, group: Json) -> bool:
        return Rule("any", ANYWHERE) in map(self._rule, _rules(group, "egress"))

    def _rule(self, item: Json) -> Rule:
        ports = item.get("port_range_min") or 0, item.get("port_range_max") or 0
        if ports == (1, 65535):
            ports = (0, 0)
        protocol: str = item.get("protocol") or "any"
        return Rule(_PROTOCOLS.get(protocol, protocol), self._source(item), *ports)

    def _source(self, item: Json) -> str:
        family = item.get("ethertype") or "IPv4"
        remote_id = item.get("remote_group_id") or item.get("remote_address_group_id")
        if not remote_id:
            return item.get("remote_ip_prefix") or ("::/0" if family == "IPv6" else ANYWHERE)
        own, remote = self._marks.get(item["security_group_id"]), self._marks.get(remote_id)
        is_ours = own and remote and remote.group and remote == replace(own, group=remote.group)
        named = group_source(remote.group, ipv6=family == "IPv6") if remote and is_ours else ""
        # MEMBERS is also written as the security group itself. The description tells the two apart.
        if remote_id == item["security_group_id"] and not (named and item.get("description") == named):
            return MEMBERS_OVER_IPV6 if family == "IPv6" else MEMBERS
        return named or f"{family} group {remote_id}"

    def _body(self, rule: Rule, group_id: str) -> Json:
        ipv6 = is_over_ipv6(rule.source)
        protocol = {"any": None, "icmp": "ipv6-icmp" if ipv6 else "icmp"}.get(rule.protocol, rule.protocol)
        if rule.source in (MEMBERS, MEMBERS_OVER_IPV6):
            source = {"remote_group_id": group_id}
        elif name := source_group(rule.source):
            source = {"remote_group_id": self._id_of(replace(self._marks[group_id], group=name))}
            source["description"] = rule.source
        else:
            source = {"remote_ip_prefix": rule.source}
        return without_empty(
            direction="ingress",
            ethertype="IPv6" if ipv6 else "IPv4",
            protocol=protocol,
            port_range_min=rule.first_port,
            port_range_max=rule.last_port,
            **source,
        )

    def _id_of(self, mark: Mark) -> str:
        for group_id, other in list(self._marks.items()):  # a copy, because other threads add to it
            if other == mark:
                return group_id
        raise CloudError(f"Group {mark.group!r}", "a rule names it, but its security group is not listed", "Run again")


def _rules(group: Json, direction: str) -> list[Json]:
    rules = group.get("security_group_rules") or ()
    return [{**item, "security_group_id": group["id"]} for item in rules if item.get("direction") == direction]
