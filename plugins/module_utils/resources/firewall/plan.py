"""Plans a cluster's firewalls: one for all members, and one for each group.

Where a server can have only one firewall, each group's firewall has the rules of both. rules.py decides the rules,
members.py attaches the firewalls, and order.py says which change waits for which.
"""

from __future__ import annotations

from dataclasses import replace

from ...cluster import membership, networking, shared_network
from ...engine.plan import Plan
from ...engine.state import CloudState
from ...model import names
from ...model.capabilities import Feature
from ...model.errors import PrerequisiteMissing
from ...model.marks import Part
from ...model.resources import MEMBERS, Firewall, LoadBalancer, Port, Role, Rule, Subnet
from ...model.rule_sources import (
    group_source,
    merge_protocols,
    recorded_trust,
    source_group,
    split_protocols,
    with_trust,
)
from ...options.groups import group_problems
from ...options.modules.firewall import FirewallOptions
from .balancer_sources import check_balancer_names, names_deleted_balancer, with_balancer_names
from .groups import ClusterGroups
from .member_rules import NODE_PORTS, MemberRules, subnet_rules
from .members import attach_firewalls, firewall_mark
from .order import put_in_order
from .reasons import creation_reason, update_reason
from .rules import Purpose, Rules, WantedRules, common_ssh_rules, purpose_of
from .target_ports import TargetPorts


def plan_firewall(state: CloudState, want: FirewallOptions) -> Plan:
    """Plan the firewall module with state: present."""
    state.prefetch_queries([state.query(Firewall, want.cluster), state.query(networking.subnet_kind(state))])
    plan = Plan(errors=list(group_problems(want.groups or ())))
    with plan.collecting_errors():
        subnet = networking.require_subnet(state, want.cluster, want.network, want.subnet)
        have = state.owned_by(Firewall, want.cluster, Part.FIREWALL)
        if want.pod_cidrs and not subnet.allows_port_settings and state.owned_by(Port, want.cluster):
            shared_network.check_pod_cidrs(state, want.cluster, subnet, want.pod_cidrs)
        member_rules = MemberRules(state, want.cluster, subnet)
        want = replace(_with_roles(state, want), trust_subnet=_trusts_subnet(plan, state, want, subnet, member_rules))
        groups = ClusterGroups(state, want)
        groups.check(plan)
        check_balancer_names(plan, state, want)
        _Firewalls(plan, state, want, subnet, groups, member_rules).create_or_update()
        for firewall in groups.unused_firewalls:
            plan.delete(firewall, "no group needs it")
        if have or membership.members(state, want.cluster):
            attach_firewalls(plan, state.after(plan.changes), want, member_rules.pod_cidrs)
        drops_pod_cidrs = want.pod_cidrs is not None and not member_rules.pod_cidrs <= set(want.pod_cidrs)
        put_in_order(plan, bool(groups.separate), drops_pod_cidrs)
    return plan


class _Firewalls:
    """Creates and updates the firewalls."""

    def __init__(
        self,
        plan: Plan,
        state: CloudState,
        want: FirewallOptions,
        subnet: Subnet,
        groups: ClusterGroups,
        member_rules: MemberRules,
    ) -> None:
        self._plan, self._state, self._want = plan, state, want
        self._subnet, self._groups, self._member_rules = subnet, groups, member_rules

    def create_or_update(self) -> None:
        wanted = WantedRules(self._state, self._want, self._subnet, self._groups, self._member_rules).by_firewall()
        rules = {key: self._with_rules_left_alone(self._existing(*key), given) for key, given in wanted.items()}
        if self._depends_on_balancers(rules):
            self._admit_balancers(rules)
        for (group, zone), final in rules.items():
            self._change(group, zone, self._as_stored(group, final), wanted.get((group, zone), {}))

    def _existing(self, group: str, zone: str) -> Firewall | None:
        have = self._state.marked(Firewall, firewall_mark(self._want.cluster, group), zone)
        return have and with_balancer_names(self._state, have)

    def _with_rules_left_alone(self, have: Firewall | None, wanted: Rules) -> set[Rule]:
        """Return the wanted rules, and the present ones for each purpose whose option is left out."""
        rules = {rule for given in wanted.values() for rule in given or ()}
        left_alone = {purpose for purpose, given in wanted.items() if given is None}
        if have is None:
            return rules | common_ssh_rules(self._state, self._want.cluster) if Purpose.SSH in left_alone else rules
        is_for_group = have.mark is not None and have.mark.group
        present = have.rules - self._member_rules.in_group_firewall(have) if is_for_group else have.rules
        kept = (rule for rule in present if purpose_of(rule, have, self._subnet, wanted) in left_alone)
        return rules | {rule for rule in kept if not self._has_lost_source(rule)}

    def _has_lost_source(self, rule: Rule) -> bool:
        group = source_group(rule.source)
        return group not in self._groups.names if group else names_deleted_balancer(self._state, rule)

    def _depends_on_balancers(self, rules: dict[tuple[str, str], set[Rule]]) -> bool:
        """Return whether the load balancers must be read: they are listed, or one may need a rule that would go."""
        if not self._state.capabilities.has(Feature.NAMED_SOURCES):
            return False  # the firewalls do not see the traffic of load balancers
        removed = (rule for key, final in rules.items() for rule in self._removed(key, final))
        return self._want.load_balancers is not None or any(map(self._may_serve_balancer, removed))

    def _may_serve_balancer(self, rule: Rule) -> bool:
        if self._state.capabilities.rules_name_balancers:
            return bool(rule.balancer_id) or rule in subnet_rules(self._subnet)
        return rule.source == self._subnet.cidr

    def _removed(self, key: tuple[str, str], final: set[Rule]) -> frozenset[Rule]:
        have = self._existing(*key)
        return have.rules - final if have else frozenset()

    def _admit_balancers(self, rules: dict[tuple[str, str], set[Rule]]) -> None:
        by_group = {group: final for (group, _zone), final in rules.items()}
        target_ports = TargetPorts(self._plan, self._state, self._want, self._groups, self._subnet)
        for group, missing in target_ports.missing_rules(by_group).items():
            rules.setdefault((group, ""), set()).update(missing)
        if not self._state.has_outage(LoadBalancer):
            return
        for (group, zone), final in rules.items():
            kept = {rule for rule in self._removed((group, zone), final) if rule.source == self._subnet.cidr}
            if group and kept:
                final.update(kept)
                self._plan.warn(
                    f"The load balancers cannot be listed, so group {group} keeps its rules for the subnet. "
                    "Run again when they can be listed."
                )

    def _as_stored(self, group: str, rules: set[Rule]) -> frozenset[Rule]:
        """Return the rules in the form in which they read back."""
        # In a group's firewall, MEMBERS and the group itself are one source, and a cloud stores a rule only once.
        twice = {replace(rule, source=group_source(group)) for rule in rules if rule.source == MEMBERS}
        stored = frozenset(rules - twice)
        if not group or self._state.capabilities.has_rules_for_any_protocol:
            return stored
        return merge_protocols(stored) if self._groups.trust_to_record(group) else split_protocols(stored)

    def _change(self, group: str, zone: str, rules: frozenset[Rule], wanted: Rules) -> None:
        state, cluster, trust = self._state, self._want.cluster, self._groups.trust_to_record(group)
        self._check_port_ranges(group, rules)
        have = self._existing(group, zone)
        if have is None or have.mark is None:
            mark = with_trust(firewall_mark(cluster, group), trust)
            new = Firewall(name=names.stem(cluster, group), mark=mark, zone=zone, rules=rules)
            self._plan.create(new, creation_reason(state, new, wanted, self._subnet))
            return
        after = replace(have, mark=with_trust(have.mark, trust), rules=rules, drifted=False)
        if after != have or trust != recorded_trust(have.mark):
            self._plan.update(have, after, update_reason(state, have, after, wanted, self._subnet))

    def _check_port_ranges(self, group: str, rules: frozenset[Rule]) -> None:
        capabilities = self._state.capabilities
        ranges = len({(rule.protocol, rule.first_port, rule.last_port) for rule in split_protocols(rules)})
        if (most := capabilities.max_port_ranges) and ranges > most:
            cause = f"its rules open {ranges} different ports or ranges, and {capabilities.cloud} allows {most}"
            self._plan.refuse(f"Group {group!r}", cause, "Combine neighbouring ports into ranges, such as 8000-8010")


def _trusts_subnet(
    plan: Plan, state: CloudState, want: FirewallOptions, subnet: Subnet, member_rules: MemberRules
) -> bool:
    """Return whether the rules allow the whole subnet. If the option is left out, the present rules decide."""
    if want.trust_subnet is False and not state.capabilities.has_external_networks:
        cause = f"it is false, but {state.capabilities.cloud} has no networks that are shared with other accounts"
        plan.refuse("trust_subnet", cause, "Remove trust_subnet")
    if want.trust_subnet is not None:
        return want.trust_subnet
    if not state.capabilities.has_external_networks:
        return True
    present = member_rules.present()
    if not shared_network.is_shared(state, subnet):
        return not _allows_only_members(present)
    if present.isdisjoint(subnet_rules(subnet)):
        return False
    plan.warn(
        f"Other projects can use subnet {subnet.name!r}, and the cluster's firewalls let all of {subnet.cidr} reach "
        "the NodePorts and the API. Set slipway_network.trust_subnet: false to allow only the cluster's servers, "
        "or true to keep these rules without this warning."
    )
    return True


def _allows_only_members(rules: set[Rule]) -> bool:
    """Return whether these are the rules of trust_subnet: false. An interrupted run leaves a firewall without any."""
    opens_node_ports = any((rule.first_port, rule.last_port) == NODE_PORTS for rule in rules)
    sources = {rule.source for rule in rules if rule.protocol == "any"}
    return (MEMBERS in sources or any(map(source_group, sources))) and not opens_node_ports


def _with_roles(state: CloudState, want: FirewallOptions) -> FirewallOptions:
    """Fill in the roles that are left out from the groups' members, because `api` applies to the control plane."""
    if want.api is None:
        return want
    groups = want.groups or ()
    if any(group.role is None for group in groups):
        roles = {member.group: member.role for member in membership.members(state, want.cluster)}
        groups = tuple(replace(group, role=group.role or roles.get(group.name)) for group in groups)
    if not any(group.role is Role.CONTROL_PLANE for group in groups):
        remedy = "List it under groups, with role: control_plane"
        raise PrerequisiteMissing("api", "there is no control-plane group to apply it to", remedy)
    return replace(want, groups=groups)
