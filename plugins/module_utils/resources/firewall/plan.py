"""Plans a cluster's firewalls: one for all members, and one for each group.

Where a server can have only one firewall, each group's firewall has the rules of both. rules.py decides the
rules, and members.py attaches the firewalls.
"""

from __future__ import annotations

from dataclasses import replace

from ...cluster import membership, networking, shared_network
from ...engine.plan import Plan
from ...engine.state import CloudState
from ...model import names
from ...model.errors import PrerequisiteMissing
from ...model.marks import Mark, Part
from ...model.resources import MEMBERS, Firewall, Port, Role, Rule, Subnet
from ...options.groups import group_problems
from ...options.modules.firewall import FirewallOptions
from .members import attach_firewalls, firewall_mark
from .reasons import creation_reason, update_reason
from .rules import (
    NODE_PORTS,
    Purpose,
    Rules,
    common_ssh_rules,
    is_for_pods,
    is_unused,
    purpose_of,
    subnet_rules,
    wanted_rules,
)


def plan_firewall(state: CloudState, want: FirewallOptions) -> Plan:
    """Plan the firewall module with state: present."""
    state.prefetch_queries([state.query(Firewall, want.cluster), state.query(networking.subnet_kind(state))])
    plan = Plan(errors=list(group_problems(want.groups or ())))
    with plan.collecting_errors():
        subnet = networking.require_subnet(state, want.cluster, want.network, want.subnet)
        have = state.owned_by(Firewall, want.cluster, Part.FIREWALL)
        if want.pod_cidrs and not subnet.allows_port_settings and state.owned_by(Port, want.cluster):
            shared_network.check_pod_cidrs(state, want.cluster, subnet, want.pod_cidrs)
        want = replace(_with_roles(state, want), trust_subnet=_trusts_subnet(plan, state, want, subnet))
        for (group, zone), rules in wanted_rules(state, want, subnet).items():
            _create_or_update(plan, state, firewall_mark(want.cluster, group), zone, rules, subnet)
        _remove_unused(plan, state, want)
        former_pod_cidrs = {rule.source for firewall in have for rule in firewall.rules if is_for_pods(rule)}
        if have or membership.members(state, want.cluster):
            attach_firewalls(plan, state.after(plan.changes), want, former_pod_cidrs)
    return plan


def _trusts_subnet(plan: Plan, state: CloudState, want: FirewallOptions, subnet: Subnet) -> bool:
    """Return whether the rules allow the whole subnet. If the option is left out, the present rules decide."""
    if want.trust_subnet is False and not state.capabilities.has_external_networks:
        cause = f"it is false, but {state.capabilities.cloud} has no networks that are shared with other accounts"
        plan.refuse("trust_subnet", cause, "Remove trust_subnet")
    if want.trust_subnet is not None:
        return want.trust_subnet
    if not state.capabilities.has_external_networks:
        return True
    have = state.marked(Firewall, firewall_mark(want.cluster))
    if not shared_network.is_shared(state, subnet):
        return not (have and _allows_only_members(have))
    if have is None or have.rules.isdisjoint(subnet_rules(subnet)):
        return False
    plan.warn(
        f"Other projects can use subnet {subnet.name!r}, and the cluster's firewalls let all of {subnet.cidr} reach "
        "the NodePorts and the API. Set slipway_network.trust_subnet: false to allow only the cluster's servers, "
        "or true to keep these rules without this warning."
    )
    return True


def _allows_only_members(firewall: Firewall) -> bool:
    """Return whether the firewall has the rules of trust_subnet: false. An interrupted run leaves it without any."""
    opens_node_ports = any((rule.first_port, rule.last_port) == NODE_PORTS for rule in firewall.rules)
    return Rule("any", MEMBERS) in firewall.rules and not opens_node_ports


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


def _create_or_update(plan: Plan, state: CloudState, mark: Mark, zone: str, wanted: Rules, subnet: Subnet) -> None:
    have = state.marked(Firewall, mark, zone)
    rules = {rule for given in wanted.values() for rule in given or ()}
    ranges, most = len({replace(rule, source="") for rule in rules}), state.capabilities.max_port_ranges
    if most and ranges > most:
        cause = f"its rules open {ranges} different ports or ranges, and {state.capabilities.cloud} allows {most}"
        plan.refuse(f"Group {mark.group!r}", cause, "Combine neighbouring ports into ranges, such as 8000-8010")
    if have is None:
        if Purpose.SSH in wanted and wanted[Purpose.SSH] is None:
            rules |= common_ssh_rules(state, mark.cluster)
        new = Firewall(name=names.stem(mark.cluster, mark.group), mark=mark, zone=zone, rules=frozenset(rules))
        plan.create(new, creation_reason(state, new, wanted, subnet))
        return
    left_alone = {purpose for purpose, given in wanted.items() if given is None}
    rules |= {rule for rule in have.rules if purpose_of(rule, have, subnet, wanted) in left_alone}
    after = replace(have, rules=frozenset(rules), drifted=False)
    if after != have:
        plan.update(have, after, update_reason(state, have, after, wanted, subnet))


def _remove_unused(plan: Plan, state: CloudState, want: FirewallOptions) -> None:
    for firewall in state.owned_by(Firewall, want.cluster, Part.FIREWALL):
        if is_unused(state, want, firewall):
            plan.delete(firewall, "no group needs it")
