"""What modules return about groups of servers. Pure: in check mode, what is not known yet is null."""

from __future__ import annotations

from collections.abc import Sequence

from ..cluster import kops, membership
from ..cluster.copies import Copies, has_own_name
from ..cluster.membership import Member
from ..cluster.outdated import Comparison
from ..engine.placeholders import known
from ..engine.state import CloudState
from ..model.resources import FloatingIP, Role, Server, Status
from ..options.groups import GroupSpec
from ..resources.instance_group.status import group_status
from .resource_results import Report


def any_members(state: CloudState, cluster: str) -> list[Member]:
    """The members of our cluster of this name, or else of kops'."""
    state.prefetch(Server, FloatingIP, cluster=cluster)
    return membership.members(state, cluster) or kops.members(state, cluster)


def instance_groups(
    state: CloudState,
    cluster: str,
    expected: Sequence[GroupSpec] | None,
    public_key: str | None,
    members: Sequence[Member] | None = None,
) -> tuple[list[Report], list[Report]]:
    """The expected groups, or all when none are; and the rest. `members` are by default those with our marks."""
    state.prefetch(Server, FloatingIP, cluster=cluster)
    all_members = [
        member for member in (membership.members(state, cluster) if members is None else members) if member.is_counted
    ]
    public = membership.public_addresses(state, [member.server for member in all_members])
    present = membership.by_group(all_members)

    def report(spec: GroupSpec) -> Report:
        return _group(state, spec, present.pop(spec.name, []), public, public_key)

    specs = [GroupSpec(name=name) for name in present if name] if expected is None else expected
    listed = [report(spec) for spec in specs]
    return listed, [report(GroupSpec(name=name)) for name in list(present)]


def copy_warnings(state: CloudState, cluster: str) -> list[str]:
    """For the readers, which have no plan in which to report servers that may be copies."""
    groups = membership.by_group(membership.members(state, cluster)).items()
    return [str(doubt.error) for name, found in groups for doubt in _copies(state, GroupSpec(name), found).doubts]


def _copies(state: CloudState, spec: GroupSpec, members: Sequence[Member]) -> Copies:
    """The servers of kops have no numbers."""
    sized = GroupSpec(name=spec.name, count=spec.count, min_size=spec.min_size, max_size=spec.max_size)
    return group_status(sized, [member for member in members if member.server.mark], None, state=state).copies


def _group(
    state: CloudState, spec: GroupSpec, members: Sequence[Member], public: dict[str, str], public_key: str | None
) -> Report:
    comparison = Comparison(state, spec, public_key)
    # A copy under another name is no member, so no installer may run on it. The id tells namesakes apart.
    left_out = {member.server.id for member in _copies(state, spec, members).extra if not has_own_name(member)}
    members = [member for member in members if member.server.id not in left_out]
    target = spec.target_size(len(members))

    def outdated(member: Member) -> list[str]:
        if member.server.mark:
            return comparison.outdated_fields(member)
        return kops.outdated_fields(state, member, spec) + membership.outdated_fields(member, spec, {})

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
        "ssh_user": member.mark.attributes.get("user"),
        "up_to_date": not outdated and server.status is not Status.ERROR,
        "outdated_fields": outdated,
        "node": None,
    }
