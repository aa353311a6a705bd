"""A cluster's firewalls: one for all members and one for each group, or their sum where a server has only one."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from enum import Enum, auto

from ..cluster import api, membership, networking
from ..cluster.copies import has_own_name
from ..cluster.id_names import describe_address
from ..cluster.zones import zones_of
from ..engine.diff import differences
from ..engine.placeholders import is_placeholder
from ..engine.plan import AnyChange, Plan
from ..engine.state import CloudState
from ..model import names
from ..model.capabilities import FirewallMode
from ..model.errors import PrerequisiteMissing
from ..model.marks import Mark, Part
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
    return Mark(cluster, Part.FIREWALL, group=group)


def firewall_ids(state: CloudState, cluster: str, group: str, zone: str) -> frozenset[str]:
    """Those that a member of this group in this zone stands behind."""
    marks = (firewall_mark(cluster), firewall_mark(cluster, group))
    return frozenset(
        firewall.id
        for firewall in state.owned_by(Firewall, cluster, Part.FIREWALL)
        if firewall.mark in marks and firewall.zone in ("", zone)
    )


def plan_firewall(state: CloudState, want: FirewallOptions) -> Plan:
    state.prefetch_queries([state.query(Firewall, want.cluster), state.query(networking.subnet_kind(state))])
    plan = Plan(errors=list(group_problems(want.groups or ())))
    with plan.collecting_errors():
        subnet = networking.require_subnet(state, want.cluster, want.network, want.subnet)
        have = state.owned_by(Firewall, want.cluster, Part.FIREWALL)
        want = _with_roles(state, want)
        for (group, zone), rules in _wanted(state, want, subnet).items():
            _converge(plan, state, firewall_mark(want.cluster, group), zone, rules, subnet)
        _remove_unused(plan, state, want)
        former_pods = {rule.source for firewall in have for rule in firewall.rules if _is_for_pods(rule)}
        if have or membership.members(state, want.cluster):
            _cover_members(plan, state.after(plan.changes), want, former_pods)
    return plan


def _with_roles(state: CloudState, want: FirewallOptions) -> FirewallOptions:
    """`api` is for the control plane's groups. One whose role is left out has that of its members."""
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


def _wanted(state: CloudState, want: FirewallOptions, subnet: Subnet) -> dict[tuple[str, str], Rules]:
    """By group and zone. None stands for rules to leave as they are."""
    stacked = state.capabilities.firewalls is not FirewallMode.ONE_PER_SERVER
    shared = _shared_rules(want, subnet, sees_private_traffic=stacked)
    base: Rules = {} if stacked else shared
    wanted: dict[tuple[str, str], Rules] = {("", ""): shared} if stacked else {}
    for firewall in state.owned_by(Firewall, want.cluster, Part.FIREWALL):
        if firewall.mark and firewall.mark.group and not _is_unused(state, want, firewall):
            wanted[firewall.mark.group, firewall.zone] = {Purpose.API: None, Purpose.GROUP: None, **base}
    for group in want.groups or ():
        rules = {**base, Purpose.GROUP: None if group.rules is None else _group_rules(group.rules)}
        if group.role is None and any(name == group.name for name, _zone in wanted) and want.api is None:
            rules[Purpose.API] = None
        if group.role is Role.CONTROL_PLANE:
            known = want.api is None and any(name == group.name for name, _zone in wanted)
            rules[Purpose.API] = None if known else _api_rules(state, want.cluster, want.api or ApiSpec(), subnet)
        present = (zone for name, zone in wanted if name == group.name)
        zones = {""} if stacked else {*zones_of(state, want.cluster, group), *present}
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


def _api_rules(state: CloudState, cluster: str, spec: ApiSpec, subnet: Subnet) -> list[Rule]:
    sources = {subnet.cidr}
    if not spec.load_balancer or not _balancer_filters(state, cluster, spec):
        if spec.allowed_cidrs:
            sources |= {*spec.allowed_cidrs, *api.own_ranges(state, cluster, subnet)}
        elif spec.public or spec.load_balancer:
            sources.add(ANYWHERE)
    return [Rule("tcp", source, spec.port, spec.port) for source in sources]


def _balancer_filters(state: CloudState, cluster: str, spec: ApiSpec) -> bool:
    undecided = not spec.driver and len(state.capabilities.balancers) > 1
    return features_of(state, spec.driver, api.api_balancer(state, cluster) if undecided else None).filters_clients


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


def _converge(plan: Plan, state: CloudState, mark: Mark, zone: str, wanted: Rules, subnet: Subnet) -> None:
    have = state.marked(Firewall, mark, zone)
    rules = {rule for given in wanted.values() for rule in given or ()}
    ranges, most = len({replace(rule, source="") for rule in rules}), state.capabilities.max_port_ranges
    if most and ranges > most:
        cause = f"its rules open {ranges} different ports or ranges, and {state.capabilities.cloud} allows {most}"
        plan.refuse(f"Group {mark.group!r}", cause, "Combine neighbouring ports into ranges, such as 8000-8010")
    if have is None:
        if Purpose.SSH in wanted and wanted[Purpose.SSH] is None:
            rules |= _common_ssh_rules(state, mark.cluster)
        new = Firewall(name=names.stem(mark.cluster, mark.group), mark=mark, zone=zone, rules=frozenset(rules))
        plan.create(new, creation_reason(state, new, wanted, subnet))
        return
    left_alone = {purpose for purpose, given in wanted.items() if given is None}
    rules |= {rule for rule in have.rules if _purpose(rule, have, subnet, wanted) in left_alone}
    after = replace(have, rules=frozenset(rules), drifted=False)
    if after != have:
        plan.update(have, after, update_reason(state, have, after, wanted, subnet))


def creation_reason(state: CloudState, firewall: Firewall, wanted: Rules, subnet: Subnet) -> str:
    """Return whom a new firewall is for and what it allows. The rules that every cluster has are only summed up."""
    group = firewall.mark.group if firewall.mark else ""
    servers = f"group {group}" if group else "all servers"
    if firewall.zone:
        servers += f" in {firewall.zone}"
    internal = {*(wanted.get(Purpose.CLUSTER) or ()), *(wanted.get(Purpose.PODS) or ())}
    allowed = _describe_rules(state, firewall.rules - internal, wanted, subnet)
    if internal:
        allowed.append("traffic inside the cluster")
    return f"for {servers}: allows {'; '.join(allowed)}" if allowed else f"for {servers}: no extra rules"


def update_reason(state: CloudState, before: Firewall, after: Firewall, wanted: Rules, subnet: Subnet) -> str:
    """Return every rule that is added or removed."""
    added = _describe_rules(state, after.rules - before.rules, wanted, subnet)
    removed = _describe_rules(state, before.rules - after.rules, wanted, subnet)
    phrases = [f"allow {text}" for text in added] + [f"no longer allow {text}" for text in removed]
    return "; ".join(phrases) or "its settings were changed by hand, and are restored"


def _describe_rules(state: CloudState, rules: Collection[Rule], wanted: Rules, subnet: Subnet) -> list[str]:
    """Return phrases such as "tcp 80, tcp 443 from everyone". Ports with the same sources share a phrase."""
    api_ports = {rule.first_port for rule in wanted.get(Purpose.API) or ()}
    sources_by_service = defaultdict(list)
    for rule in sorted(rules, key=lambda rule: (rule.first_port, rule.protocol)):
        sources_by_service[_service_name(rule, api_ports)].append(rule.source)
    services_by_sources = defaultdict(list)
    for service, sources in sources_by_service.items():
        services_by_sources[_describe_sources(state, sources, subnet)].append(service)
    return [f"{', '.join(services)} from {sources}" for sources, services in services_by_sources.items()]


def _service_name(rule: Rule, api_ports: Collection[int]) -> str:
    if _is_for_ssh(rule):
        return "SSH"
    if not rule.first_port:
        return "all traffic" if rule.protocol == "any" else f"all {rule.protocol}"
    if rule.first_port != rule.last_port:
        return f"{rule.protocol} {rule.first_port}-{rule.last_port}"
    if rule.protocol == "tcp" and rule.first_port in api_ports:
        return f"the API (tcp {rule.first_port})"
    return f"{rule.protocol} {rule.first_port}"


def _describe_sources(state: CloudState, sources: Collection[str], subnet: Subnet) -> str:
    names = {MEMBERS: "the cluster's servers", subnet.cidr: "the cluster's network"}
    if ANYWHERE in sources:
        sources = [source for source in sources if source not in names]
    # There is one of these for each new public server, and that can be hundreds.
    new = [source for source in sources if is_placeholder(source) and source not in names]
    if len(new) > 1:
        names |= dict.fromkeys(new, f"{len(new)} new public addresses of the cluster")
    return ", ".join(sorted({names.get(source) or describe_address(state, source) for source in sources}))


def _common_ssh_rules(state: CloudState, cluster: str) -> set[Rule]:
    """Where each group has its own copy of them, a new one gets those that all the others have."""
    others = [firewall.rules for firewall in state.owned_by(Firewall, cluster, Part.FIREWALL)]
    return {
        rule
        for rules in others
        for rule in rules
        if _is_for_ssh(rule) and all(rule in other_rules for other_rules in others)
    }


def _is_unused(state: CloudState, want: FirewallOptions, firewall: Firewall) -> bool:
    """Its group, or its zone, is no longer listed and has no server left."""
    name = firewall.mark.group if firewall.mark else ""
    if not name or want.groups is None:
        return False
    listed = (group for group in want.groups if group.name == name)
    if any(firewall.zone in ("", *zones_of(state, want.cluster, group)) for group in listed):
        return False
    all_members = membership.members(state, want.cluster)
    if any(member.group == name and firewall.zone in ("", member.server.zone) for member in all_members):
        return False
    return not any(firewall.id in port.firewall_ids for port in state.all(Port))


def _remove_unused(plan: Plan, state: CloudState, want: FirewallOptions) -> None:
    for firewall in state.owned_by(Firewall, want.cluster, Part.FIREWALL):
        if _is_unused(state, want, firewall):
            plan.delete(firewall, "no group needs it")


def _cover_members(plan: Plan, state: CloudState, want: FirewallOptions, former_pods: set[str]) -> None:
    """Put members back behind their firewalls. What others added to a port stays."""
    if state.capabilities.firewalls is FirewallMode.ONE_PER_SERVER:
        all_members = membership.members(state, want.cluster)
        slots = Counter(member.slot for member in all_members)
        # A copy of a member stays behind the firewall that its owner chose.
        for member in (member for member in all_members if slots[member.slot] == 1 or has_own_name(member)):
            server: Server = member.server
            ids = firewall_ids(state, want.cluster, member.group, server.zone)
            if ids and ids != server.firewall_ids and member.is_counted:
                plan.update(server, replace(server, firewall_ids=ids), "its group's firewall is not attached to it")
    if state.capabilities.firewalls is not FirewallMode.ON_PORTS:
        return
    pods = former_pods if want.pod_cidrs is None else set(want.pod_cidrs)
    updates: list[AnyChange] = []
    for port in state.owned_by(Port, want.cluster):
        ids = firewall_ids(state, want.cluster, port.mark.group if port.mark else "", "")
        after = replace(
            port, firewall_ids=port.firewall_ids | ids, allowed_cidrs=port.allowed_cidrs - former_pods | pods
        )
        if after != port:
            lost = ["the cluster's firewalls are not attached to it"] if ids - port.firewall_ids else []
            updates.append(plan.update(port, after, ", ".join(lost + differences(port, after, skip=["firewall_ids"]))))
    if former_pods - pods:
        _forget_pods_last(plan, updates)


def _forget_pods_last(plan: Plan, port_updates: list[AnyChange]) -> None:
    """The rules are the only record of which address pairs were ours, so they change after the ports."""
    for change in list(plan.changes):
        if isinstance(change.before, Firewall) and change.after and any(map(_is_for_pods, change.before.rules)):
            plan.changes.remove(change)
            plan.update(change.before, change.after, change.reason, port_updates)
