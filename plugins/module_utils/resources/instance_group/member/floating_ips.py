"""Says which members should get a floating IP that has to move."""

from __future__ import annotations

from collections.abc import Sequence

from ....cluster.membership import Member
from ....cluster.node_health import NodeHealth
from ....cluster.outdated import Comparison
from ....options.groups import GroupSpec
from ...floating_ip_members.holders import Preference


def preferred_members(health: NodeHealth, specs: Sequence[GroupSpec], ssh_key: str | None) -> Preference:
    """Prefer the members that are Ready, and then those that are up to date, because a roll does not replace them."""
    comparisons = {spec.name: Comparison(health.state, spec, ssh_key) for spec in specs}

    def preference(member: Member) -> tuple[int, ...]:
        comparison = comparisons.get(member.group)
        return health.removal_priority(member), bool(comparison and comparison.outdated_fields(member))

    return preference
