"""One group as it is against what is asked of it, and what makes it impossible to build. Pure."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace

from ...cluster import networking
from ...cluster.copies import Copies, find_copies, has_own_name
from ...cluster.membership import Member
from ...cluster.outdated import Comparison
from ...cluster.zones import members_to_spread
from ...engine.placeholders import is_placeholder
from ...engine.plan import Plan
from ...engine.state import CloudState
from ...model.capabilities import Feature
from ...model.resources import Role, Status
from ...options.groups import GroupSpec
from ..tags import check_tags
from . import user_data
from .create import MemberCreator
from .unused_parts import keep_unlisted_volumes

_FEATURES = {"root_volume_gb": Feature.ROOT_VOLUME, "volumes": Feature.VOLUMES}


@dataclass(frozen=True)
class GroupStatus:
    spec: GroupSpec
    all_members: Sequence[Member]
    members: Sequence[Member]  # those that make up its size
    superseded: dict[str, Member]  # by their successor's id: a roll is about to delete them
    outdated: dict[str, list[str]]  # the fields that differ, by server id
    target: int
    uneven: Sequence[Member] = ()  # to replace, so that the group is spread evenly over its listed zones
    copies: Copies = field(default_factory=Copies)

    @property
    def missing(self) -> int:
        return max(0, self.target - len(self.members))

    @property
    def excess(self) -> int:
        return max(0, len(self.members) - self.target)


def group_status(
    spec: GroupSpec,
    all_members: Sequence[Member],
    key: str | None,
    without: Collection[str] = (),
    *,
    state: CloudState,
) -> GroupStatus:
    """A member and its successor count as one, and so do its copies. Those with their id in `without` do not count."""
    counted = {
        member.server.id: member for member in all_members if member.is_counted and member.server.id not in without
    }
    superseded = {
        server_id: counted[member.joining] for server_id, member in counted.items() if member.joining in counted
    }
    going = {member.server.id for member in superseded.values()}
    members = [member for server_id, member in counted.items() if server_id not in going]
    if spec.role is None:
        spec = replace(spec, role=all_members[0].role if all_members else Role.WORKER)
    count = spec.target_size(len(members)) + len(going)
    copies = find_copies(list(counted.values()), count, state.capabilities.numbers_in_names)
    uncounted = {member.server.id for member in (*copies.extra, *copies.failed)}
    members = [member for member in members if member.server.id not in uncounted]
    comparison = Comparison(state, spec, key)
    outdated = {member.server.id: fields for member in members if (fields := comparison.outdated_fields(member))}
    target = spec.target_size(len(members) if all_members else 1)
    uneven = [] if spec.volumes else members_to_spread(members, spec.zones, target, outdated)
    return GroupStatus(spec, all_members, members, superseded, outdated, target, uneven, copies)


def uneven_warning(group: GroupStatus) -> str:
    """Empty for a group that is spread evenly."""
    spec = group.spec
    if not members_to_spread(group.members, spec.zones, group.target, ()):
        return ""
    used = Counter(member.server.zone for member in group.members)
    remedy = (
        "Its volumes cannot move, so slipway_roll_spread_zones cannot spread it. Only new members use other zones"
        if spec.volumes
        else f"Run roll.yml with slipway_roll_spread_zones=true to spread it. That replaces {len(group.uneven)} of them"
    )
    counts = ", ".join(f"{used[zone]} in {zone}" for zone in spec.zones)
    return f"Group {spec.name} is uneven over its zones. Its servers are: {counts}. {remedy}."


def report_group(plan: Plan, state: CloudState, group: GroupStatus) -> None:
    """Lists what stays although the group does not ask for it."""
    for doubt in group.copies.doubts:
        plan.warn(str(doubt.error))
        for member in doubt.members:
            plan.keep(member.server, f"it is not certain whether it is a member of group {member.group} or a copy")
    keep_unlisted_volumes(plan, state, group.spec, group.members)


def choose_members_to_remove(
    members: Sequence[Member],
    how_many: int,
    outdated: Collection[str],
    removal_priority: Callable[[Member], int],
    spared: Collection[str] = (),
) -> list[Member]:
    """The most troubled first, then those that are out of date, then from the fullest zone, then the highest number."""
    candidates, chosen = [member for member in members if member.server.id not in spared], []
    zones = Counter(member.server.zone for member in members)
    for _count in range(min(how_many, len(candidates))):
        ranks = [
            (removal_priority(member), member.server.id in outdated, zones[member.server.zone], member.mark.index)
            for member in candidates
        ]
        chosen.append(candidates.pop(ranks.index(max(ranks))))
        zones[chosen[-1].server.zone] -= 1
    return chosen


def check_options(plan: Plan, state: CloudState, status: GroupStatus, staying: Sequence[Member]) -> None:
    """For a roll, which could replace the wrong one of a member and its copy."""
    check_spec(plan, state, status)
    plan.errors += [doubt.error for doubt in status.copies.doubts]


def check_copies(plan: Plan, status: GroupStatus) -> None:
    """A run can leave a copy aside, unless it has the member's name too, or the API's load balancer would use it."""
    if any(member.role is Role.CONTROL_PLANE or has_own_name(member) for member in status.copies.extra):
        plan.errors += [doubt.error for doubt in status.copies.doubts]


def check_spec(plan: Plan, state: CloudState, status: GroupStatus) -> None:
    capabilities, spec, subject = state.capabilities, status.spec, f"Group {status.spec.name!r}"
    plan.errors += capabilities.unsupported_errors(spec, _FEATURES, subject)
    if set(spec.zones) - {capabilities.region} and not capabilities.has(Feature.ZONES):
        plan.errors.append(capabilities.unsupported_error(Feature.ZONES, subject))
    check_tags(plan, capabilities, subject, spec.tags or ())
    plan.errors += user_data.problems(spec.user_data_text or "", subject, capabilities)
    if other := next((member.role for member in status.all_members if member.role is not spec.role), None):
        plan.refuse(subject, f"its role cannot change from {other} to {spec.role}", "Add a group with a new name")


def check_network(plan: Plan, creator: MemberCreator, spec: GroupSpec, staying: Sequence[Member]) -> None:
    subnet, subject = creator.subnet, f"Group {spec.name!r}"
    if (
        not creator.is_public(spec)
        and not creator.capabilities.network_has_gateway
        and subnet.belongs_to(creator.cluster)
    ):
        cause = (
            "public_ip is false, but the cluster's network has no gateway, so its servers could not reach the internet"
        )
        plan.refuse(subject, cause, "Remove public_ip, or use an existing network that has a gateway")
    for member in staying:
        address = member.server.private_ip
        if not address or is_placeholder(address) or member.server.status is Status.ERROR:
            continue
        if is_placeholder(subnet.id) or not networking.contains(subnet.cidr, address):
            cause = f"{member.server.name} is on another network than {subnet.name!r}, and a cluster cannot move"
            plan.refuse(subject, cause, "Put the network's settings back, or tear the cluster down first")
            return
