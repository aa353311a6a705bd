"""Finds and checks the members that the options delete, detach and replace name."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ...cluster.membership import Member
from ...engine.plan import Plan
from ...engine.state import named
from ...model import names
from ...model.errors import CloudError, suggest
from ...model.resources import Role, Status
from ...options.modules.instance_group import InstanceGroupOptions
from .status import GroupStatus


@dataclass(frozen=True)
class NamedMembers:
    """The members in each of the three options, by server id."""

    delete: dict[str, Member]
    detach: dict[str, Member]
    replace: dict[str, Member]


def find_named_members(plan: Plan, all_members: Sequence[Member], want: InstanceGroupOptions) -> NamedMembers:
    """Look up each name or id. An unknown one under replace is left to `check_replacements`."""
    by_id = {member.server.id: member for member in all_members}
    servers = [member.server for member in all_members]
    by_option: dict[str, dict[str, Member]] = {}
    for option in ("delete", "detach", "replace"):
        found = {}
        for reference in getattr(want, option):
            server = named(servers, reference)
            if server is None:
                if option == "delete":
                    plan.warn(f"Cluster {want.cluster} has no member {reference!r}, so it counts as deleted.")
                elif option == "detach":
                    plan.errors.append(_no_member(all_members, reference))
            elif any(server.id in earlier for earlier in by_option.values()):
                cause = "it is listed in more than one of delete, detach and replace"
                plan.refuse(server.label, cause, "List it in only one")
            else:
                found[server.id] = by_id[server.id]
        by_option[option] = found
    return NamedMembers(**by_option)


def check_replacements(
    plan: Plan,
    all_members: Sequence[Member],
    want: InstanceGroupOptions,
    statuses: Sequence[GroupStatus],
    replaced: Collection[Member],
) -> None:
    """Refuse names under replace that are unknown, may be copies, or are several running control-plane servers."""
    known = {word for member in replaced for word in (member.server.id, member.server.name)}
    # An interrupted run may have deleted the member already. Then its group is short, and now grows back.
    a_group_is_short = any(status.missing and status.all_members for status in statuses)
    if not a_group_is_short and not _fills_an_empty_group(want, statuses):
        plan.errors += [_no_member(all_members, reference) for reference in want.replace if reference not in known]
    counted = {member.server.id for status in statuses for member in status.members}
    suspected = {
        member.server.id: suspected_copy
        for status in statuses
        for suspected_copy in status.copies.suspected
        for member in suspected_copy.members
    }
    for member in replaced:
        if suspected_copy := suspected.get(member.server.id):
            plan.errors.append(suspected_copy.error)
        elif member.server.id not in counted:
            cause = "it is not a current member of any of the listed groups"
            plan.refuse(member.server.label, cause, f"List group {member.group} with its size and image, or delete it")
    if sum(member.role is Role.CONTROL_PLANE and member.server.status is Status.ACTIVE for member in replaced) > 1:
        plan.refuse("replace", "it names several running control-plane servers", "Replace one at a time")


def _no_member(all_members: Sequence[Member], reference: str) -> CloudError:
    nearest = suggest(reference, (member.server.name for member in all_members))
    return CloudError(f"Server {reference!r}", "it is not a member of this cluster", nearest)


def _fills_an_empty_group(want: InstanceGroupOptions, statuses: Sequence[GroupStatus]) -> bool:
    """Return whether every name under replace has the form of a member of a group that lacks members."""
    stems = {names.stem(want.cluster, status.spec.name) for status in statuses if status.missing}
    return all(reference.rpartition("-")[0] in stems for reference in want.replace)
