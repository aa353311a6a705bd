"""Works out the rules for traffic inside the cluster: from its servers, its subnet and its pods.

Normally the firewall for all members has them. But firewalls add up, and that one also applies to a separate group. So
while the cluster has a separate group, each of the other groups has these rules in its own firewall instead.
"""

from __future__ import annotations

from collections.abc import Iterable

from ...cluster import networking
from ...engine.state import CloudState
from ...model.marks import Part
from ...model.resources import MEMBERS, MEMBERS_OVER_IPV6, Firewall, Rule, Subnet
from ...model.rule_sources import group_source, recorded_trust, source_group

NODE_PORTS = (30000, 32767)
KUBE_PROXY_HEALTH_PORT = 10256


class MemberRules:
    """Builds these rules, and recognises them in the firewalls that exist."""

    def __init__(self, state: CloudState, cluster: str, subnet: Subnet) -> None:
        self._state, self._subnet = state, subnet
        self._have = state.owned_by(Firewall, cluster, Part.FIREWALL)
        self._trusting = [firewall for firewall in self._have if recorded_trust(firewall.mark)]
        self._trusting_groups = {firewall.mark.group for firewall in self._trusting if firewall.mark}
        self.pod_cidrs = self._present_pod_cidrs()

    @property
    def are_in_groups(self) -> bool:
        """Whether firewalls of groups have these rules now."""
        return bool(self._trusting)

    def from_all_members(self) -> list[Rule]:
        return [Rule("any", MEMBERS), *([Rule("any", MEMBERS_OVER_IPV6)] if self._has_ipv6() else [])]

    def sources_of(self, groups: Iterable[str]) -> list[str]:
        """Return the sources that stand for these groups, for each IP version of the network."""
        versions = (False, True) if self._has_ipv6() else (False,)
        return [group_source(group, ipv6) for group in groups for ipv6 in versions]

    def in_group_firewall(self, firewall: Firewall) -> set[Rule]:
        """Return those of a group's present rules that are for traffic inside the cluster."""
        for_any = {rule for rule in firewall.rules if rule.protocol == "any"}
        if not recorded_trust(firewall.mark):
            # An interrupted run can leave such rules before it has changed the mark.
            return {rule for rule in for_any if source_group(rule.source) or rule.source in self.pod_cidrs}
        if not self._state.capabilities.has_rules_for_any_protocol:
            # There, three rules of the user for one source read as "any" too.
            sources = {*self.pod_cidrs, *self.sources_of(self._trusting_groups)}
            for_any = {rule for rule in for_any if rule.source in sources}
        return for_any | firewall.rules.intersection(subnet_rules(self._subnet))

    def present(self) -> set[Rule]:
        """Return the rules of the firewall for all members, together with those that have moved out of it."""
        shared = (firewall.rules for firewall in self._have if firewall.mark and not firewall.mark.group)
        return {rule for rules in (*shared, *map(self.in_group_firewall, self._trusting)) for rule in rules}

    def _present_pod_cidrs(self) -> set[str]:
        def pod_cidrs(firewall: Firewall) -> set[str]:
            return {rule.source for rule in firewall.rules if is_for_pods(rule)}

        in_groups = [pod_cidrs(firewall) for firewall in self._trusting]
        if in_groups and not self._state.capabilities.has_rules_for_any_protocol:
            in_groups = [set.intersection(*in_groups)]  # a range that only some groups allow is from their own rules
        others = (pod_cidrs(firewall) for firewall in self._have if firewall.mark and not firewall.mark.group)
        return {cidr for cidrs in (*in_groups, *others) for cidr in cidrs}

    def _has_ipv6(self) -> bool:
        subnets = networking.subnets(self._state)
        return any(other.network_id == self._subnet.network_id and ":" in other.cidr for other in subnets)


def subnet_rules(subnet: Subnet) -> list[Rule]:
    """Return the rules that let the load balancers of Services reach the nodes."""
    return [
        Rule("tcp", subnet.cidr, *NODE_PORTS),
        Rule("udp", subnet.cidr, *NODE_PORTS),
        Rule("tcp", subnet.cidr, KUBE_PROXY_HEALTH_PORT, KUBE_PROXY_HEALTH_PORT),
    ]


def is_for_pods(rule: Rule) -> bool:
    return rule.protocol == "any" and "/" in rule.source
