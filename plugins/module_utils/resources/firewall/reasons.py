"""Says in words what a firewall allows, or how its rules change."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection

from ...cluster import networking
from ...cluster.id_names import describe_address
from ...engine.placeholders import is_placeholder
from ...engine.state import CloudState
from ...model.resources import ANYWHERE, BALANCER, MEMBERS, MEMBERS_OVER_IPV6, Firewall, Rule, Subnet
from ...model.rule_sources import is_separate, recorded_trust
from .rules import Purpose, Rules, is_for_ssh

_INTERNAL = (Purpose.CLUSTER, Purpose.PODS, Purpose.MEMBERS)


def creation_reason(state: CloudState, firewall: Firewall, wanted: Rules, subnet: Subnet) -> str:
    """Return whom a new firewall is for and what it allows. The rules that every cluster has are only summed up."""
    group = firewall.mark.group if firewall.mark else ""
    servers = f"group {group}" if group else "all servers"
    if firewall.zone:
        servers += f" in {firewall.zone}"
    if is_separate(firewall):
        servers += ", which does not trust the other servers"
    internal = {rule for purpose in _INTERNAL for rule in wanted.get(purpose) or () if not is_for_ssh(rule)}
    allowed = _describe_rules(state, firewall.rules - internal, wanted, subnet)
    if internal:
        allowed.append("traffic inside the cluster")
    return f"for {servers}: allows {'; '.join(allowed)}" if allowed else f"for {servers}: no extra rules"


def update_reason(state: CloudState, before: Firewall, after: Firewall, wanted: Rules, subnet: Subnet) -> str:
    """Return every rule that is added or removed."""
    added = _describe_rules(state, after.rules - before.rules, wanted, subnet)
    removed = _describe_rules(state, before.rules - after.rules, wanted, subnet)
    phrases = [f"allow {text}" for text in added] + [f"no longer allow {text}" for text in removed]
    phrases = [*_describe_trust(before, after, wanted), *phrases]
    return "; ".join(phrases) or "its settings were changed by hand, and are restored"


def _describe_trust(before: Firewall, after: Firewall, wanted: Rules) -> list[str]:
    """Return why the rules for traffic inside the cluster change, if trust_members is the reason."""
    if is_separate(before) != is_separate(after):
        return ["trust_members true -> false" if is_separate(after) else "trust_members false -> true"]
    if recorded_trust(before.mark) and not recorded_trust(after.mark):
        return ["the rules for traffic inside the cluster move to the firewall for all servers"]
    if recorded_trust(after.mark) and not recorded_trust(before.mark):
        return ["the rules for traffic inside the cluster move here, because another group has trust_members: false"]
    if Purpose.CLUSTER in wanted and Rule("any", MEMBERS) in before.rules - after.rules:
        return ["the rules for traffic inside the cluster move to the firewalls of the groups that trust each other"]
    return []


def _describe_rules(state: CloudState, rules: Collection[Rule], wanted: Rules, subnet: Subnet) -> list[str]:
    """Return phrases such as "tcp 80, tcp 443 from everyone". Ports with the same sources share a phrase."""
    api_ports = {rule.first_port for rule in wanted.get(Purpose.API) or ()}
    rules_by_service = defaultdict(list)
    for rule in sorted(rules, key=lambda rule: (rule.first_port, rule.protocol)):
        rules_by_service[_service_name(rule, api_ports)].append(rule)
    services_by_sources = defaultdict(list)
    for service, found in rules_by_service.items():
        balancers = sorted({_describe_balancer(rule) for rule in found} - {""})
        others = _describe_sources(state, [rule.source for rule in found if not _describe_balancer(rule)], subnet)
        services_by_sources[", ".join(filter(None, [others, *balancers]))].append(service)
    return [f"{', '.join(services)} from {sources}" for sources, services in services_by_sources.items()]


def _describe_balancer(rule: Rule) -> str:
    """Return the words for the load balancer that a rule is for, or "" if it is for none."""
    if rule.source == BALANCER:
        return rule.source_name
    return f"the whole subnet {rule.source} (for load balancer {rule.balancer_name})" if rule.balancer_name else ""


def _service_name(rule: Rule, api_ports: Collection[int]) -> str:
    if is_for_ssh(rule):
        return "SSH"
    if not rule.first_port:
        return "all traffic" if rule.protocol == "any" else f"all {rule.protocol}"
    if rule.first_port != rule.last_port:
        return f"{rule.protocol} {rule.first_port}-{rule.last_port}"
    if rule.protocol == "tcp" and rule.first_port in api_ports:
        return f"the API (tcp {rule.first_port})"
    return f"{rule.protocol} {rule.first_port}"


def _describe_sources(state: CloudState, sources: Collection[str], subnet: Subnet) -> str:
    names = {
        MEMBERS: "the cluster's servers",
        MEMBERS_OVER_IPV6: "the cluster's servers over IPv6",
        subnet.cidr: "the cluster's network",
    }
    if subnet.cidr in sources and any(source.endswith("/32") for source in sources):
        # The network's traffic leaves through its router. The address of a new router is not known in a plan.
        routers = networking.gateways(state, subnet)
        names |= {networking.as_range(ip): names[subnet.cidr] for router in routers for ip in router.addresses}
    if ANYWHERE in sources:
        sources = [source for source in sources if source not in names]
    # There is one of these for each new public server, and that can be hundreds.
    new = [source for source in sources if is_placeholder(source) and source not in names]
    if len(new) > 1:
        names |= dict.fromkeys(new, f"{len(new)} new public addresses of the cluster")
    return ", ".join(sorted({names.get(source) or describe_address(state, source) for source in sources}))
