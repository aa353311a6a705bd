"""Works out which firewalls a cluster needs, and which rules each of them should have."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterable, Mapping
from dataclasses import replace
from enum import Enum, auto

from ...cluster import api, membership, networking
from ...cluster.zones import zones_of
from ...engine.placeholders import is_placeholder
from ...engine.state import CloudState
from ...model.capabilities import FirewallMode
from ...model.errors import CloudError
from ...model.marks import Part
from ...model.resources import ANYWHERE, MEMBERS, MEMBERS_OVER_IPV6, Firewall, Port, Role, Rule, Subnet
from ...options import values
from ...options.cluster_file import ApiSpec
from ...options.groups import GroupSpec, RuleSpec
from ...options.modules.firewall import FirewallOptions
from ..load_balancer.settings import features_of

SSH_PORT = 22
NODE_PORTS = (30000, 32767)
KUBE_PROXY_HEALTH_PORT = 10256


class Purpose(Enum):
    """What a rule is for. Rules are replaced by purpose, so an option that is left out keeps its rules."""

    CLUSTER = auto()
    SSH = auto()
    PODS = auto()
    API = auto()
    GROUP = auto()


# None means that the rules for that purpose stay as they are.
Rules = Mapping[Purpose, Iterable[Rule] | None]  # pylint: disable=unsupported-binary-operation


def wanted_rules(state: CloudState, want: FirewallOptions, subnet: Subnet) -> dict[tuple[str, str], Rules]:
    """Return the rules of each firewall, by group and zone. The firewall for all members has the empty group."""
    one_per_server = state.capabilities.firewalls is FirewallMode.ONE_PER_SERVER
    shared = _shared_rules(state, want, subnet, sees_private_traffic=not one_per_server)
    wanted: dict[tuple[str, str], Rules] = {}
    in_every_group: Rules = {}
    if one_per_server:
        in_every_group = shared
    else:
        wanted["", ""] = shared

    # A group's existing firewall keeps its own rules, unless the group is listed below.
    for firewall in state.owned_by(Firewall, want.cluster, Part.FIREWALL):
        if firewall.mark and firewall.mark.group and not is_unused(state, want, firewall):
            wanted[firewall.mark.group, firewall.zone] = {Purpose.API: None, Purpose.GROUP: None, **in_every_group}

    for group in want.groups or ():
        existing_zones = {zone for name, zone in wanted if name == group.name}
        rules = {**in_every_group, **_rules_of_group(state, want, group, subnet, has_firewall=bool(existing_zones))}
        zones = {*zones_of(state, want.cluster, group), *existing_zones} if one_per_server else {""}
        for zone in sorted(zones):
            wanted[group.name, zone] = rules
    return wanted


def _rules_of_group(
    state: CloudState, want: FirewallOptions, group: GroupSpec, subnet: Subnet, has_firewall: bool
) -> Rules:
    rules = {Purpose.GROUP: None if group.rules is None else _listed_rules(group.rules)}
    if has_firewall and want.api is None and group.role in (None, Role.CONTROL_PLANE):
        rules[Purpose.API] = None
    elif group.role is Role.CONTROL_PLANE:
        # The default API would open its port to the subnet.
        default = ApiSpec(public=False, load_balancer=False) if want.trust_subnet is False else ApiSpec()
        rules[Purpose.API] = _api_rules(state, want, want.api or default, subnet)
    return rules


def _listed_rules(specs: Iterable[RuleSpec]) -> list[Rule]:
    """Return one rule for each port range and source in a group's rules key."""
    rules = []
    for spec in specs:
        for ports in spec.ports or ["1-65535"]:
            first, last = values.port_range(ports)
            if (first, last) == (1, 65535):
                first = last = 0  # how a Rule says "all ports"
            rules += [Rule(spec.protocol, cidr, first, last) for cidr in spec.cidrs]
    return rules


def _shared_rules(state: CloudState, want: FirewallOptions, subnet: Subnet, sees_private_traffic: bool) -> Rules:
    ssh, pods = want.ssh_allowed_cidrs, want.pod_cidrs
    public = {Purpose.SSH: None if ssh is None else [Rule("tcp", cidr, SSH_PORT, SSH_PORT) for cidr in ssh]}
    if not sees_private_traffic:
        return public
    cluster = [Rule("any", MEMBERS), *(() if want.trust_subnet is False else subnet_rules(subnet))]
    if any(other.network_id == subnet.network_id and ":" in other.cidr for other in networking.subnets(state)):
        cluster.append(Rule("any", MEMBERS_OVER_IPV6))
    return {
        **public,
        Purpose.PODS: None if pods is None else [Rule("any", cidr) for cidr in pods],
        Purpose.CLUSTER: cluster,
    }


def subnet_rules(subnet: Subnet) -> list[Rule]:
    """Return the rules that let the load balancers of Services reach the nodes."""
    return [
        Rule("tcp", subnet.cidr, *NODE_PORTS),
        Rule("udp", subnet.cidr, *NODE_PORTS),
        Rule("tcp", subnet.cidr, KUBE_PROXY_HEALTH_PORT, KUBE_PROXY_HEALTH_PORT),
    ]


def _api_rules(state: CloudState, want: FirewallOptions, spec: ApiSpec, subnet: Subnet) -> list[Rule]:
    """Return the rules for the API's port. If the load balancer filters the clients, only the subnet needs one."""
    inside = subnet.cidr
    if want.trust_subnet is False:
        if spec.load_balancer:
            _require_subnet_allowed(spec, subnet)
        else:
            inside = MEMBERS
    sources = {inside}
    if not spec.load_balancer or not _balancer_filters(state, want.cluster, spec):
        if spec.allowed_cidrs:
            sources |= {*spec.allowed_cidrs, *(api.own_ranges(state, want.cluster, subnet) - {subnet.cidr})}
        elif spec.public or spec.load_balancer:
            sources.add(ANYWHERE)
    return [Rule("tcp", source, spec.port, spec.port) for source in sources]


def _require_subnet_allowed(spec: ApiSpec, subnet: Subnet) -> None:
    """Raise an error unless the API is open to the whole subnet anyway. A load balancer may use any address of it."""
    if is_placeholder(subnet.cidr) or (spec.public and not spec.allowed_cidrs):
        return
    allowed = [ipaddress.IPv4Network(cidr) for cidr in spec.allowed_cidrs if ":" not in cidr]
    inside = ipaddress.ip_network(subnet.cidr)
    if not (isinstance(inside, ipaddress.IPv4Network) and any(map(inside.subnet_of, allowed))):
        cause = (
            f"it can connect from any address of subnet {subnet.name!r}, "
            "so the API's port would be open to everyone else in that subnet"
        )
        remedy = (
            "Set slipway_api.load_balancer: false, with one control-plane server. "
            f"To open the port to them, add {subnet.cidr} to slipway_api.allowed_cidrs instead, "
            "or set slipway_network.trust_subnet: true, which also opens the NodePorts"
        )
        raise CloudError("The API's load balancer", cause, remedy)


def _balancer_filters(state: CloudState, cluster: str, spec: ApiSpec) -> bool:
    undecided = not spec.driver and len(state.capabilities.balancers) > 1
    return features_of(state, spec.driver, api.api_balancer(state, cluster) if undecided else None).filters_clients


def is_for_pods(rule: Rule) -> bool:
    return rule.protocol == "any" and "/" in rule.source


def is_for_ssh(rule: Rule) -> bool:
    return replace(rule, source="") == Rule("tcp", "", SSH_PORT, SSH_PORT)


def purpose_of(rule: Rule, firewall: Firewall, subnet: Subnet, wanted: Rules) -> Purpose:
    """Return what an existing rule is for. The cloud does not store that, so the rule's form decides."""
    if Purpose.PODS in wanted and is_for_pods(rule):
        return Purpose.PODS
    if Purpose.SSH in wanted and is_for_ssh(rule):
        return Purpose.SSH
    if Purpose.CLUSTER in wanted:
        return Purpose.CLUSTER
    from_inside_too = any(replace(rule, source=source) in firewall.rules for source in (subnet.cidr, MEMBERS))
    return Purpose.API if Purpose.API in wanted and from_inside_too else Purpose.GROUP


def is_unused(state: CloudState, want: FirewallOptions, firewall: Firewall) -> bool:
    """Return whether the firewall's group or zone is no longer listed, and no server or port uses it."""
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


def common_ssh_rules(state: CloudState, cluster: str) -> set[Rule]:
    """Return the SSH rules that all of the cluster's firewalls have, for a new firewall to copy."""
    rule_sets = [set(firewall.rules) for firewall in state.owned_by(Firewall, cluster, Part.FIREWALL)]
    common = set.intersection(*rule_sets) if rule_sets else set()
    return set(filter(is_for_ssh, common))
