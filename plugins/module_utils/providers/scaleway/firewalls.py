"""Scaleway's security groups. They are zonal. We attach them to servers, where they filter only public traffic."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ...engine.http_client import ApiError, Json, tolerating
from ...engine.runtime import in_parallel
from ...model.resources import Firewall, Rule
from ..replies import canonical_range
from .base import SECURITY_GROUPS, EndpointAdapter, common_fields, read_mark
from .sdk import argument

_POLICIES = {"inbound_default_policy": "drop", "outbound_default_policy": "accept", "stateful": True}


class SecurityGroups(EndpointAdapter[Firewall]):
    kind = Firewall
    endpoint = SECURITY_GROUPS
    filters_by_cluster = True

    def to_resources(self, items: Sequence[Json], cluster: str = "") -> list[Firewall]:
        """Return the security groups. Only marked ones get their rules, because that costs a request for each."""
        groups = [Firewall(**common_fields(item), state=item.get("state") or "") for item in items]
        ours = in_parallel(self._with_rules, (group for group in groups if group.mark))
        return [*filter(None, ours), *(group for group in groups if not group.mark)]

    def list_cluster(self, cluster: str) -> Sequence[Firewall]:
        """Return the cluster's security groups, without reading the rules of other clusters' groups."""
        return self.to_resources(
            [item for item in self.items(SECURITY_GROUPS) if (mark := read_mark(item)) and mark.cluster == cluster]
        )

    def create(self, wanted: Firewall) -> Firewall:
        arguments = {"name": wanted.name, "description": None, **_POLICIES}
        item = self.create_marked(SECURITY_GROUPS, wanted, self.client.instance.create_security_group, arguments)
        created = replace(wanted, id=item["id"], raw=item)
        if wanted.rules:
            self._set_rules(created)
        return created

    def update(self, before: Firewall, after: Firewall) -> Firewall:
        self._set_rules(after)
        if not _has_our_policies(before.raw or {}):
            self.client.instance.update_security_group(**_named(after), **_POLICIES)
        return after

    def send_delete(self, to_delete: Firewall) -> None:
        self.client.instance.delete_security_group(**_named(to_delete))

    def _exists(self, group: Firewall) -> bool:
        with tolerating(404):
            return bool(self.client.instance.get_security_group(**_named(group)))
        return False

    def _with_rules(self, group: Firewall) -> Firewall | None:
        """Return the group with its rules, or None if it has just been deleted."""
        try:
            listed = self.client.items(self.client.instance.list_security_group_rules, "rules", **_named(group))
        except ApiError as error:
            if error.status == 404 and not self._exists(group):
                return None
            raise
        # The rules that are not editable are Scaleway's own, which block outgoing mail.
        editable = [rule for rule in listed if rule.get("editable")]
        rules = frozenset(
            _rule(item) for item in editable if (item["direction"], item["action"]) == ("inbound", "accept")
        )
        intact = len(rules) == len(editable) and _has_our_policies(group.raw) and group.state != "syncing_error"
        return replace(group, rules=rules, drifted=not intact)

    def _set_rules(self, group: Firewall) -> None:
        from scaleway.instance.v1 import SetSecurityGroupRulesRequestRule as SdkRule

        rules = [argument(SdkRule, _body(rule, position)) for position, rule in enumerate(sorted(group.rules), 1)]
        self.client.instance.set_security_group_rules(**_named(group), rules=rules)


def _named(group: Firewall) -> Json:
    """Return the SDK's arguments that name this security group."""
    return {"zone": group.zone, "security_group_id": group.id}


def _has_our_policies(item: Json) -> bool:
    return all(item.get(name) == value for name, value in _POLICIES.items())


def _rule(item: Json) -> Rule:
    first = item.get("dest_port_from") or 0
    return Rule(item["protocol"].lower(), canonical_range(item["ip_range"]), first, item.get("dest_port_to") or first)


def _body(rule: Rule, position: int) -> Json:
    return {
        "action": "accept",
        "direction": "inbound",
        "protocol": rule.protocol.upper(),
        "ip_range": rule.source,
        "dest_port_from": rule.first_port or None,
        "dest_port_to": rule.last_port if rule.last_port != rule.first_port else None,
        "position": position,
        "editable": True,
    }
