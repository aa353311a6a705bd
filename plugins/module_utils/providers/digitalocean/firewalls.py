"""DigitalOcean's cloud firewalls. A firewall's name is its mark, and it selects its droplets by tag."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ...engine.adapter import require_mark
from ...engine.http_client import Json, tolerating
from ...model import marks, names
from ...model.marks import Mark, Part
from ...model.resources import ANYWHERE, BALANCER, MEMBERS, Firewall, Rule
from ...model.rule_sources import PROTOCOLS, group_source, merge_protocols, named_groups, recorded_trust, source_group
from ..replies import canonical_range
from .base import FROM_NAME, TO_NAME, DigitalOceanAdapter
from .tags import cluster_tag, firewall_tags, group_tag, mark_to_tag

_EVERYWHERE = [ANYWHERE, "::/0"]
# The API's description says "0", but the API has refused that in the past. Both read back as all ports, also for ICMP.
_ALL_PORTS = "1-65535"
_OUTBOUND = [{"protocol": name, "ports": _ALL_PORTS, "destinations": {"addresses": _EVERYWHERE}} for name in PROTOCOLS]


class Firewalls(DigitalOceanAdapter[Firewall]):
    kind = Firewall

    def list_all(self) -> list[Firewall]:
        """Return the account's firewalls, which have no region, except those that are marked for another region."""
        items = self.client.cached_items("firewalls")
        return [self._firewall(item) for item in items if _scope(item) in (None, self.region)]

    def create(self, wanted: Firewall) -> Firewall:
        body = self._body(wanted, {})

        def find() -> Json | None:
            return next((item for item in self.client.items("firewalls") if item.get("name") == body["name"]), None)

        item = self.client.create_once(lambda: self.client.post("firewalls", "firewall", body), find)
        return self._written(item, wanted)

    def update(self, before: Firewall, after: Firewall) -> Firewall:
        path = f"firewalls/{before.id}"
        body = self._body(after, self.client.get(path)["firewall"])
        return self._written(self.client.write("PUT", path, body)["firewall"], after)

    def delete(self, to_delete: Firewall) -> None:
        with tolerating(404):
            self.client.sdk.firewall(to_delete.id).destroy()
        if to_delete.mark:
            tags = {self._target(to_delete.mark), *self._named_tags(to_delete)}
            self.tags.delete_unused_after_firewall(to_delete.mark.cluster, tags)

    def _written(self, item: Json, wanted: Firewall) -> Firewall:
        """Return the firewall in a write's reply. The reply has only the ids of load balancers, so keep their names."""
        firewall, named = self._firewall(item), {rule: rule for rule in wanted.rules}
        return replace(firewall, rules=frozenset(named.get(rule, rule) for rule in firewall.rules))

    def _named_tags(self, firewall: Firewall) -> set[str]:
        """Return the tags of the groups that the firewall's rules name."""
        return {group_tag(require_mark(firewall).cluster, group, self.region) for group in named_groups(firewall)}

    def _target(self, mark: Mark) -> str:
        """Return the tag of the droplets that the firewall applies to."""
        if mark.group:
            return group_tag(mark.cluster, mark.group, self.region)
        return cluster_tag(mark.cluster, self.region)

    def _body(self, wanted: Firewall, present: Json) -> Json:
        """Return the body of a create or an update, and create the tags that it needs.

        A PUT resets what it leaves out, so the droplets and tags that others added are sent again.
        """
        mark = require_mark(wanted)
        members, target = cluster_tag(mark.cluster, self.region), self._target(mark)
        body = {
            "name": mark_to_tag(mark, self.region, mark.attributes).translate(TO_NAME),
            "inbound_rules": _inbound(wanted.rules, mark.cluster, self.region),
            "outbound_rules": _OUTBOUND,
            "tags": sorted({target, *(present.get("tags") or ())}),
            "droplet_ids": present.get("droplet_ids") or [],
        }
        for tag in sorted({members, target, *self._named_tags(wanted)} & firewall_tags(body) - firewall_tags(present)):
            self.tags.create(tag)
        return body

    def _firewall(self, item: Json) -> Firewall:
        mark = marks.read([_token(item)], self.region)
        lets_all_out = _rules(item.get("outbound_rules"), "destinations") >= _rules(_OUTBOUND, "destinations")
        rules = _rules(item.get("inbound_rules"), "sources", mark)
        selects = mark is not None and self._target(mark) in (item.get("tags") or ())
        return Firewall(
            id=item["id"],
            name=names.stem(mark.cluster, mark.group) if mark else item.get("name") or "",
            mark=mark,
            state=item.get("status") or "",
            # A group's own rules always name their protocol, also when they open all three.
            rules=rules if mark and mark.group and not recorded_trust(mark) else merge_protocols(rules),
            drifted=mark is not None and not (selects and lets_all_out and item.get("status") != "failed"),
            raw=item,
        )


def _token(item: Json) -> str:
    return (item.get("name") or "").translate(FROM_NAME)


def _scope(item: Json) -> str | None:
    mark = marks.parse_token(_token(item))
    return mark.scope if mark else None


def _rules(entries: Iterable[Json] | None, side: str, ours: Mark | None = None) -> frozenset[Rule]:
    return frozenset(
        Rule(entry.get("protocol") or "", peer.source, *_ports(entry), balancer_id=peer.balancer_id)
        for entry in entries or ()
        for peer in _sources(entry.get(side) or {}, ours)
    )


def _ports(entry: Json) -> tuple[int, int]:
    text = entry.get("ports") or "0"
    if entry.get("protocol") == "icmp" or text in ("all", _ALL_PORTS):
        return 0, 0
    first, _dash, last = text.partition("-")
    return int(first), int(last or first)


def _sources(peers: Json, ours: Mark | None) -> Iterator[Rule]:
    """Yield a rule without protocol and ports for each peer. `ours` is the mark of the firewall, if it has one."""
    for field, values in peers.items():
        for value in values or ():
            if field == "addresses":
                yield Rule("", canonical_range(value))
            elif field == "load_balancer_uids":
                yield Rule("", BALANCER, balancer_id=value)
            else:
                yield Rule("", (field == "tags" and ours and _tag_source(value, ours)) or f"{field}={value}")


def _tag_source(tag: str, ours: Mark) -> str:
    """Return the source that a tag of the firewall's own cluster stands for, or "" for any other tag."""
    if tag == cluster_tag(ours.cluster, ours.scope):
        return MEMBERS
    mark = marks.parse_token(tag)
    is_ours = mark and mark.group and tag == replace(ours, part=Part.MEMBER, group=mark.group).token
    return group_source(mark.group) if mark and is_ours else ""


def _inbound(rules: Iterable[Rule], cluster: str, region: str) -> list[Json]:
    """Return the inbound rules for the API. All sources of a port share one entry, because 50 entries are the limit."""
    entries: dict[tuple[str, str], dict[str, list[str | int]]] = defaultdict(lambda: defaultdict(list))
    for rule in sorted(rules):
        field, peer = _peer(rule, cluster, region)
        for protocol in PROTOCOLS if rule.protocol == "any" else [rule.protocol]:
            peers = entries[protocol, _port_range(rule)][field]
            if peer not in peers:
                peers.append(peer)
    return [{"protocol": name, "ports": ports, "sources": dict(peers)} for (name, ports), peers in entries.items()]


def _port_range(rule: Rule) -> str:
    """Return a rule's ports as the API takes them. This reverses `_ports`."""
    if not rule.last_port:
        return _ALL_PORTS
    return str(rule.first_port) if rule.last_port == rule.first_port else f"{rule.first_port}-{rule.last_port}"


def _peer(rule: Rule, cluster: str, region: str) -> tuple[str, str | int]:
    """Return the API's field and value for the source of a rule. This reverses `_sources`."""
    if rule.source == MEMBERS:
        return "tags", cluster_tag(cluster, region)
    if rule.source == BALANCER:
        return "load_balancer_uids", rule.balancer_id
    if group := source_group(rule.source):
        return "tags", group_tag(cluster, group, region)
    field, _sign, value = rule.source.rpartition("=")
    return field or "addresses", int(value) if field == "droplet_ids" else value
