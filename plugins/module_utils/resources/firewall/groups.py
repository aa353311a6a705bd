"""Finds the groups that a cluster's firewalls deal with, and which of them are separate from the other members.

A group is separate if it has trust_members: false.
"""

from __future__ import annotations

from functools import cached_property

from ...cluster import membership
from ...cluster.zones import zones_of
from ...engine.plan import Plan
from ...engine.state import CloudState
from ...model.capabilities import Feature
from ...model.errors import suggest
from ...model.marks import Part
from ...model.resources import Firewall, Port, Role
from ...model.rule_sources import is_separate
from ...options.modules.firewall import FirewallOptions
from ..kubernetes_record import is_recorded


class ClusterGroups:
    """The groups as they will be after the plan. The servers are read only if an answer depends on them."""

    def __init__(self, state: CloudState, want: FirewallOptions) -> None:
        self._state, self._want = state, want
        self.listed = {group.name: group for group in want.groups or ()}
        have = state.owned_by(Firewall, want.cluster, Part.FIREWALL)
        self.unused_firewalls = [firewall for firewall in have if self._is_unused(firewall)]
        self.firewalls = {  # those of groups, by group and zone
            (firewall.mark.group, firewall.zone): firewall
            for firewall in have
            if firewall.mark and firewall.mark.group and firewall not in self.unused_firewalls
        }
        self.formerly_separate = separate_groups(state, want.cluster)
        trust = {group: group not in self.formerly_separate for group, _zone in self.firewalls}
        if state.capabilities.has(Feature.SEPARATE_GROUPS):
            trust |= {name: spec.trust_members for name, spec in self.listed.items() if spec.trust_members is not None}
        self.separate = {group for group, trusts in trust.items() if not trusts}
        self.named_in_rules = {
            name for group in self.listed.values() for rule in group.rules or () for name in rule.groups
        }

    @cached_property
    def names(self) -> set[str]:
        return {*self.listed, *(group for group, _zone in self.firewalls), *self._roles_of_members}

    def role_of(self, group: str) -> Role | None:
        """Return the group's role, or None if it is not given and the group has no servers."""
        spec = self.listed.get(group)
        return (spec and spec.role) or self._roles_of_members.get(group)

    def trust_to_record(self, group: str) -> bool | None:
        """Return what the mark of this group's firewall records. A cluster without a separate group records nothing."""
        return group not in self.separate if group and self.separate else None

    def check(self, plan: Plan) -> None:
        """Refuse unknown names, and what the cloud or Kubernetes cannot do."""
        capabilities = self._state.capabilities
        for name, group in self.listed.items():
            subject, rules = f"Group {name!r}", group.rules or ()
            if group.trust_members is False and not capabilities.has(Feature.SEPARATE_GROUPS):
                plan.errors.append(capabilities.unsupported_error(Feature.SEPARATE_GROUPS, subject))
            elif group.trust_members is False:
                self._check_separate(plan, name)
            if not capabilities.has(Feature.NAMED_SOURCES):
                if any(rule.groups or rule.load_balancers for rule in rules):
                    plan.errors.append(capabilities.unsupported_error(Feature.NAMED_SOURCES, subject))
                continue
            for source in (source for rule in rules for source in rule.groups if source not in self.names):
                cause = f"a rule names group {source!r}, but the cluster will have no such group"
                remedy = f"Correct the name, or take it out of the rule. {suggest(source, self.names)}"
                plan.refuse(subject, cause, remedy)

    def _check_separate(self, plan: Plan, name: str) -> None:
        role = self.role_of(name)
        if role is Role.CONTROL_PLANE:
            cause = "trust_members is false, but the control plane and the other nodes must reach each other"
            plan.refuse(f"Group {name!r}", cause, "Remove trust_members from this group")
            return
        has_trusting_workers = self._roles_of_members.get(name) is Role.WORKER and name not in self.formerly_separate
        if has_trusting_workers and is_recorded(self._state, self._want.cluster):
            refuse_separate_nodes(plan, name)

    @cached_property
    def _roles_of_members(self) -> dict[str, Role]:
        return {member.group: member.role for member in membership.members(self._state, self._want.cluster)}

    def _is_unused(self, firewall: Firewall) -> bool:
        """Return whether the firewall's group or zone is no longer listed, and no server or port uses it."""
        state, cluster = self._state, self._want.cluster
        name = firewall.mark.group if firewall.mark else ""
        if not name or self._want.groups is None:
            return False
        if name in self.listed and firewall.zone in ("", *zones_of(state, cluster, self.listed[name])):
            return False
        all_members = membership.members(state, cluster)
        if any(member.group == name and firewall.zone in ("", member.server.zone) for member in all_members):
            return False
        return not any(firewall.id in port.firewall_ids for port in state.all(Port))


def separate_groups(state: CloudState, cluster: str) -> set[str]:
    """Return the groups whose firewalls record trust_members: false."""
    firewalls = state.owned_by(Firewall, cluster, Part.FIREWALL)
    return {firewall.mark.group for firewall in firewalls if firewall.mark and is_separate(firewall)}


def refuse_separate_nodes(plan: Plan, group: str) -> None:
    cause = "trust_members is false, but its servers are Kubernetes nodes, which must reach the other nodes"
    remedy = (
        "Remove trust_members from this group, and restrict its pods with a NetworkPolicy. "
        "In a cluster with slipway_kubernetes, only a bastion can have trust_members: false"
    )
    plan.refuse(f"Group {group!r}", cause, remedy)
