"""What modules return about groups of servers. Pure: in check mode, what is not known yet is null."""

from __future__ import annotations

from collections.abc import Sequence

from ..core.account import Account
from ..core.model import FloatingIP, Role, Server, Status
from ..core.placeholders import known
from ..inputs.groups import GroupSpec
from ..planners import roster
from ..planners.roster import Member
from .reports import Report


def instance_groups(
    account: Account, cluster: str, expected: Sequence[GroupSpec] | None, public_key: str | None
) -> tuple[list[Report], list[Report]]:
    """The expected groups, or all when none are; and the groups that match none of them."""
    account.expect(Server, FloatingIP, cluster=cluster)
    everyone = [member for member in roster.members(account, cluster) if member.counts]
    public = roster.public_addresses(account, [member.server for member in everyone])
    present = roster.by_group(everyone)
    listed = [_group(spec, present.pop(spec.name, []), public, public_key) for spec in expected or ()]
    others = [_group(GroupSpec(name=name), members, public, public_key) for name, members in present.items()]
    return (others, []) if expected is None else (listed, others)


def _group(spec: GroupSpec, members: Sequence[Member], public: dict[str, str], public_key: str | None) -> Report:
    wanted = roster.fingerprints(spec, public_key)
    target = spec.target_size(len(members))
    return {
        "name": spec.name,
        "role": str(members[0].role if members else spec.role or Role.WORKER),
        "target_size": target,
        "min_size": target if spec.min_size is None else spec.min_size,
        "max_size": target if spec.max_size is None else spec.max_size,
        "members": [_member(member, public, roster.outdated_fields(member, spec, wanted)) for member in members],
    }


def _member(member: Member, public: dict[str, str], outdated: list[str]) -> Report:
    server = member.server
    return {
        "id": known(server.id),
        "name": server.name,
        "status": str(server.status),
        "private_ip": known(server.private_ip),
        "public_ip": known(public.get(server.id, "")),
        "zone": known(server.zone),
        "ssh_user": member.mark.facts.get("user"),
        "up_to_date": not outdated and server.status is not Status.ERROR,
        "outdated_fields": outdated,
        "node": None,
    }
