"""The sources of firewall rules that name a group, and what a firewall's mark records about trust_members."""

from __future__ import annotations

from dataclasses import replace

from .marks import Mark
from .resources import Firewall, Resource, Rule

PROTOCOLS = ("tcp", "udp", "icmp")
_GROUP, _OVER_IPV6 = "group ", " over IPv6"
# An attribute of the marks of the groups' firewalls. They have it only while some group has trust_members: false.
_TRUST = "trust"


def group_source(group: str, ipv6: bool = False) -> str:
    """Return the source that stands for the servers of a group. `ipv6` has the meaning of MEMBERS_OVER_IPV6."""
    return f"{_GROUP}{group}{_OVER_IPV6 if ipv6 else ''}"


def source_group(source: str) -> str:
    """Return the group that a rule's source names, or ""."""
    return source.removeprefix(_GROUP).removesuffix(_OVER_IPV6) if source.startswith(_GROUP) else ""


def is_over_ipv6(source: str) -> bool:
    return ":" in source or source.endswith(_OVER_IPV6)


def named_groups(firewall: Firewall) -> set[str]:
    """Return the groups that the firewall's rules name."""
    return {source_group(rule.source) for rule in firewall.rules} - {""}


def recorded_trust(mark: Mark | None) -> bool | None:
    """Return the trust_members that a firewall's mark records, or None if it records none."""
    return {"yes": True, "no": False}.get(mark.attributes.get(_TRUST, "")) if mark else None


def with_trust(mark: Mark, trust: bool | None) -> Mark:
    return mark.with_attributes(**{_TRUST: {True: "yes", False: "no", None: ""}[trust]})


def is_separate(firewall: Resource | None) -> bool:
    """Return whether this is the firewall of a group with trust_members: false."""
    return firewall is not None and recorded_trust(firewall.mark) is False


def merge_protocols(rules: frozenset[Rule]) -> frozenset[Rule]:
    """Merge the rules that allow all of TCP, UDP and ICMP from one source into one rule for "any".

    A cloud without the protocol "any" stores such a rule as three.
    """
    for source in {rule.source for rule in rules}:
        each, merged = {Rule(protocol, source) for protocol in PROTOCOLS}, Rule("any", source)
        if each <= rules or merged in rules:
            rules = rules - each | {merged}
    return rules


def split_protocols(rules: frozenset[Rule]) -> frozenset[Rule]:
    """Reverse `merge_protocols`."""
    return frozenset(
        replace(rule, protocol=protocol)
        for rule in rules
        for protocol in (PROTOCOLS if rule.protocol == "any" else [rule.protocol])
    )
