"""What modules return about groups of servers. Pure: in check mode, what is not known yet is null."""

from __future__ import annotations

from collections.abc import Sequence

from ..core.account import Account
from ..core.model import FloatingIP, Role, Server, Status
from ..core.placeholders import known
from ..inputs.groups import GroupSpec
from ..planners import kops, roster
from ..planners.roster import Member
from .reports import Report


def any_members(account: Account, cluster: str) -> list[Member]:
    """The members of our cluster of this name, or else of kops'."""
    account.expect(Server, FloatingIP, cluster=cluster)
    return roster.members(account, cluster) or kops.members(account, cluster)


def instance_groups(
    account: Account,
    cluster: str,
    expected: Sequence[GroupSpec] | None,
    public_key: str | None,
    members: Sequence[Member] | None = None,
) -> tuple[list[Report], list[Report]]:
    """The expected groups, or all when none are; and the rest. `members` are by default those with our marks."""
    account.expect(Server, FloatingIP, cluster=cluster)
    everyone = [one for one in (roster.members(account, cluster) if members is None else members) if one.counts]
    public = roster.public_addresses(account, [member.server for member in everyone])
    present = roster.by_group(everyone)

    def report(spec: GroupSpec) -> Report:
        return _group(account, spec, present.pop(spec.name, []), public, public_key)

    specs = [GroupSpec(name=name) for name in present if name] if expected is None else expected
    listed = [report(spec) for spec in specs]
    return listed, [report(GroupSpec(name=name)) for name in list(present)]


def _group(
    account: Account, spec: GroupSpec, members: Sequence[Member], public: dict[str, str], public_key: str | None
) -> Report:
    wanted = roster.fingerprints(spec, public_key)
    target = spec.target_size(len(members))

    def outdated(member: Member) -> list[str]:
        shown = [] if member.server.mark else kops.outdated_fields(account, member, spec)
        return shown + roster.outdated_fields(member, spec, wanted)

    return {
        "name": spec.name,
        "role": str(members[0].role if members else spec.role or Role.WORKER),
        "target_size": target,
        "min_size": target if spec.min_size is None else spec.min_size,
        "max_size": target if spec.max_size is None else spec.max_size,
        "members": [_member(member, public, outdated(member)) for member in members],
    }


def _member(member: Member, public: dict[str, str], outdated: list[str]) -> Report:
    server = member.server
    return {
        "id": known(server.id),
        "name": server.name,
        "status": str(server.status),
        "role": str(member.role),
        "private_ip": known(server.private_ip),
        "public_ip": known(public.get(server.id, "")),
        "zone": known(server.zone),
        "created": known(server.created),
        "ssh_user": member.mark.facts.get("user"),
        "up_to_date": not outdated and server.status is not Status.ERROR,
        "outdated_fields": outdated,
        "node": None,
    }
