"""A cluster's firewalls: one for all members and one for each group, or their sum where a server has only one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from enum import Enum, auto

from ..cluster import api, membership, networking
from ..cluster.copies import has_own_name
from ..cluster.zones import zones_of
from ..engine.diff import differences
from ..engine.plan import AnyChange, Plan
from ..engine.state import Account
from ..model import names
from ..model.capabilities import FirewallMode
from ..model.errors import PrerequisiteMissing
from ..model.marks import Mark
from ..model.resources import ANYWHERE, MEMBERS, Firewall, Port, Role, Rule, Server, Subnet
from ..options import values
from ..options.cluster_file import ApiSpec
from ..options.groups import RuleSpec, group_problems
from ..options.modules.firewall import FirewallOptions
from .load_balancer.plan import features_of

SSH_PORT = 22
NODE_PORTS = (30000, 32767)
KUBE_PROXY_HEALTH_PORT = 10256


class Purpose(Enum):
    """Rules are replaced by purpose, so that an option that is left out leaves its rules as they are."""

    CLUSTER = auto()
    SSH = auto()
    PODS = auto()
    API = auto()
    GROUP = auto()


Rules = Mapping[Purpose, Iterable[Rule] | None]  # pylint: disable=unsupported-binary-operation


def firewall_mark(cluster: str, group: str = "") -> Mark:
    return Mark(cluster, "firewall", group=group)


def firewall_ids(account: Account, cluster: str, group: str, zone: str) -> frozenset[str]:
    """Those that a member of this group in this zone stands behind."""
    marks = (firewall_mark(cluster), firewall_mark(cluster, group))
    return frozenset(
        one.id for one in account.ours(Firewall, cluster, "firewall") if one.mark in marks and one.zone in ("", zone)
    )


def plan_firewall(account: Account, want: FirewallOptions) -> Plan:
    account.expect_queries([account.query(Firewall, want.cluster), account.query(networking.subnet_kind(account))])
    plan = Plan(refusals=list(group_problems(want.groups or ())))
    with plan.collecting_refusals():
        subnet = networking.require_subnet(account, want.cluster, want.network, want.subnet)
        have = account.ours(Firewall, want.cluster, "firewall")
        want = _with_roles(account, want)
        for (group, zone), rules in _wanted(account, want, subnet).items():
            _converge(plan, account, firewall_mark(want.cluster, group), zone, rules, subnet)
        _remove_unused(plan, account, want)
        former_pods = {rule.source for one in have for rule in one.rules if _is_for_pods(rule)}
        if have or membership.members(account, want.cluster):
            _cover_members(plan, account.after(plan.changes), want, former_pods)
    return plan


def _with_roles(account: Account, want: FirewallOptions) -> FirewallOptions:
    """`api` is for the control plane's groups. One whose role is left out has that of its members."""
    if want.api is None:
        return want
    groups = want.groups or ()
    if any(group.role is None for group in groups):
        roles = {member.group: member.role for member in membership.members(account, want.cluster)}
        groups = tuple(replace(group, role=group.role or roles.get(group.name)) for group in groups)
    if not any(group.role is Role.CONTROL_PLANE for group in groups):
        remedy = "List it under groups, with role: control_plane"
        raise PrerequisiteMissing("api", "there is no control-plane group to apply it to", remedy)
    return replace(want, groups=groups)


def _wanted(account: Account, want: FirewallOptions, subnet: Subnet) -> dict[tuple[str, str], Rules]:
    """By group and zone. None stands for rules to leave as they are."""
    stacked = account.can.firewalls is not FirewallMode.ONE_PER_SERVER
    shared = _shared_rules(want, subnet, sees_private_traffic=stacked)
    base: Rules = {} if stacked else shared
    wanted: dict[tuple[str, str], Rules] = {("", ""): shared} if stacked else {}
    for one in account.ours(Firewall, want.cluster, "firewall"):
        if one.mark and one.mark.group and not _is_unused(account, want, one):
            wanted[one.mark.group, one.zone] = {Purpose.API: None, Purpose.GROUP: None, **base}
    for group in want.groups or ():
        rules = {**base, Purpose.GROUP: None if group.rules is None else _group_rules(group.rules)}
        if group.role is None and any(name == group.name for name, _zone in wanted) and want.api is None:
            rules[Purpose.API] = None
        if group.role is Role.CONTROL_PLANE:
            known = want.api is None and any(name == group.name for name, _zone in wanted)
            rules[Purpose.API] = None if known else _api_rules(account, want.cluster, want.api or ApiSpec(), subnet)
        present = (zone for name, zone in wanted if name == group.name)
        zones = {""} if stacked else {*zones_of(account, want.cluster, group), *present}
        wanted |= {(group.name, zone): rules for zone in sorted(zones)}
    return wanted


def _shared_rules(want: FirewallOptions, subnet: Subnet, sees_private_traffic: bool) -> Rules:
    ssh, pods = want.ssh_allowed_cidrs, want.pod_cidrs
    public = {Purpose.SSH: None if ssh is None else [Rule("tcp", cidr, SSH_PORT, SSH_PORT) for cidr in ssh]}
    if not sees_private_traffic:
        return public
    return {
        **public,
        Purpose.PODS: None if pods is None else [Rule("any", cidr) for cidr in pods],
        Purpose.CLUSTER: [
            Rule("any", MEMBERS),
            Rule("tcp", subnet.cidr, *NODE_PORTS),
            Rule("udp", subnet.cidr, *NODE_PORTS),
            Rule("tcp", subnet.cidr, KUBE_PROXY_HEALTH_PORT, KUBE_PROXY_HEALTH_PORT),
        ],
    }


def _group_rules(specs: Iterable[RuleSpec]) -> list[Rule]:
    rules = []
    for rule in specs:
        for ports in [values.port_range(ports) for ports in rule.ports] or [(0, 0)]:
            rules += [Rule(rule.protocol, cidr, *((0, 0) if ports == (1, 65535) else ports)) for cidr in rule.cidrs]
    return rules


def _api_rules(account: Account, cluster: str, spec: ApiSpec, subnet: Subnet) -> list[Rule]:
    sources = {subnet.cidr}
    if not spec.load_balancer or not _balancer_filters(account, cluster, spec):
        if spec.allowed_cidrs:
            sources |= {*spec.allowed_cidrs, *api.own_ranges(account, cluster, subnet)}
        elif spec.public or spec.load_balancer:
            sources.add(ANYWHERE)
    return [Rule("tcp", source, spec.port, spec.port) for source in sources]


def _balancer_filters(account: Account, cluster: str, spec: ApiSpec) -> bool:
    undecided = not spec.driver and len(account.can.balancers) > 1
    return features_of(account, spec.driver, api.api_balancer(account, cluster) if undecided else None).filters_clients


def _is_for_pods(rule: Rule) -> bool:
    return rule.protocol == "any" and "/" in rule.source


def _is_for_ssh(rule: Rule) -> bool:
    return replace(rule, source="") == Rule("tcp", "", SSH_PORT, SSH_PORT)


def _purpose(rule: Rule, firewall: Firewall, subnet: Subnet, wanted: Rules) -> Purpose:
    if Purpose.PODS in wanted and _is_for_pods(rule):
        return Purpose.PODS
    if Purpose.SSH in wanted and _is_for_ssh(rule):
        return Purpose.SSH
    if Purpose.CLUSTER in wanted:
        return Purpose.CLUSTER
    from_subnet_too = replace(rule, source=subnet.cidr) in firewall.rules
    return Purpose.API if Purpose.API in wanted and from_subnet_too else Purpose.GROUP


def _converge(plan: Plan, account: Account, mark: Mark, zone: str, wanted: Rules, subnet: Subnet) -> None:
    have = account.marked(Firewall, mark, zone)
    rules = {rule for given in wanted.values() for rule in given or ()}
    ranges, most = len({replace(rule, source="") for rule in rules}), account.can.max_port_ranges
    if most and ranges > most:
        cause = f"its rules open {ranges} different ports or ranges, and {account.can.cloud} allows {most}"
        plan.refuse(f"Group {mark.group!r}", cause, "Join neighbouring ports into ranges")
    if have is None:
        if Purpose.SSH in wanted and wanted[Purpose.SSH] is None:
            rules |= _common_ssh_rules(account, mark.cluster)
        new = Firewall(name=names.stem(mark.cluster, mark.group), mark=mark, zone=zone, rules=frozenset(rules))
        whom = f"group {mark.group}" if mark.group else "all members"
        admits = "; ".join(map(str, sorted(rules))) or "nothing more"
        plan.create(new, f"for {whom}{f' in {zone}' if zone else ''}: {admits}")
        return
    left_alone = {purpose for purpose, given in wanted.items() if given is None}
    rules |= {rule for rule in have.rules if _purpose(rule, have, subnet, wanted) in left_alone}
    after = replace(have, rules=frozenset(rules), intact=True)
    if after != have:
        plan.update(have, after, ", ".join(differences(have, after, skip=["intact"])) or "its settings have drifted")


def _common_ssh_rules(account: Account, cluster: str) -> set[Rule]:
    """Where each group has its own copy of them, a new one gets those that all the others have."""
    others = [one.rules for one in account.ours(Firewall, cluster, "firewall")]
    return {rule for rules in others for rule in rules if _is_for_ssh(rule) and all(rule in one for one in others)}


def _is_unused(account: Account, want: FirewallOptions, firewall: Firewall) -> bool:
    """Its group, or its zone, is no longer listed and has no server left."""
    name = firewall.mark.group if firewall.mark else ""
    if not name or want.groups is None:
        return False
    listed = (group for group in want.groups if group.name == name)
    if any(firewall.zone in ("", *zones_of(account, want.cluster, group)) for group in listed):
        return False
    everyone = membership.members(account, want.cluster)
    if any(member.group == name and firewall.zone in ("", member.server.zone) for member in everyone):
        return False
    return not (account.can.ports and any(firewall.id in port.firewall_ids for port in account.all(Port)))


def _remove_unused(plan: Plan, account: Account, want: FirewallOptions) -> None:
    for firewall in account.ours(Firewall, want.cluster, "firewall"):
        if _is_unused(account, want, firewall):
            plan.delete(firewall, "no group needs it")


def _cover_members(plan: Plan, account: Account, want: FirewallOptions, former_pods: set[str]) -> None:
    """Put members back behind their firewalls. What others added to a port stays."""
    if account.can.firewalls is FirewallMode.ONE_PER_SERVER:
        everyone = membership.members(account, want.cluster)
        places = Counter(member.place for member in everyone)
        # A copy of a member stays behind the firewall that its owner chose.
        for member in (one for one in everyone if places[one.place] == 1 or has_own_name(one)):
            server: Server = member.server
            ids = firewall_ids(account, want.cluster, member.group, server.zone)
            if ids and ids != server.firewall_ids and member.counts:
                plan.update(server, replace(server, firewall_ids=ids), "it is not behind its group's firewall")
    if account.can.firewalls is not FirewallMode.ON_PORTS:
        return
    pods = former_pods if want.pod_cidrs is None else set(want.pod_cidrs)
    updates: list[AnyChange] = []
    for port in account.ours(Port, want.cluster):
        ids = firewall_ids(account, want.cluster, port.mark.group if port.mark else "", "")
        after = replace(
            port, firewall_ids=port.firewall_ids | ids, allowed_cidrs=port.allowed_cidrs - former_pods | pods
        )
        if after != port:
            lost = ["it is not behind its firewalls"] if ids - port.firewall_ids else []
            updates.append(plan.update(port, after, ", ".join(lost + differences(port, after, skip=["firewall_ids"]))))
    if former_pods - pods:
        _forget_pods_last(plan, updates)


def _forget_pods_last(plan: Plan, port_updates: list[AnyChange]) -> None:
    """The rules are the only record of which address pairs were ours, so they change after the ports."""
    for change in list(plan.changes):
        if isinstance(change.before, Firewall) and change.after and any(map(_is_for_pods, change.before.rules)):
            plan.changes.remove(change)
            plan.update(change.before, change.after, change.reason, port_updates)
