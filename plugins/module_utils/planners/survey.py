"""One group as it is against what is asked of it, and what makes it impossible to build. Pure."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from ..core.account import Account, duplicate
from ..core.capabilities import Feature
from ..core.model import Role, Status
from ..core.placeholders import is_placeholder
from ..core.plan import Plan
from ..inputs.groups import GroupSpec
from . import roster, site, user_data
from .launch import Launcher
from .roster import Member
from .tags import check_tags

_FEATURES = {"root_volume_gb": Feature.ROOT_VOLUME, "volumes": Feature.VOLUMES}


@dataclass(frozen=True)
class Survey:
    spec: GroupSpec
    everyone: Sequence[Member]
    members: Sequence[Member]  # those that make up its size
    superseded: dict[str, Member]  # by their successor's id: a roll is about to delete them
    outdated: dict[str, list[str]]  # the fields that differ, by server id
    target: int

    @property
    def missing(self) -> int:
        return max(0, self.target - len(self.members))

    @property
    def excess(self) -> int:
        return max(0, len(self.members) - self.target)


def survey(spec: GroupSpec, everyone: Sequence[Member], key: str | None, without: Collection[str] = ()) -> Survey:
    """A member and its successor count as one. Those with their id in `without` do not count."""
    counted = {one.server.id: one for one in everyone if one.counts and one.server.id not in without}
    superseded = {server_id: counted[one.joining] for server_id, one in counted.items() if one.joining in counted}
    going = {one.server.id for one in superseded.values()}
    members = [one for server_id, one in counted.items() if server_id not in going]
    if spec.role is None:
        spec = replace(spec, role=everyone[0].role if everyone else Role.WORKER)
    wanted = roster.fingerprints(spec, key)
    outdated = {one.server.id: fields for one in members if (fields := roster.outdated_fields(one, spec, wanted))}
    target = spec.target_size(len(members) if everyone else 1)
    return Survey(spec, everyone, members, superseded, outdated, target)


def choose_surplus(
    members: Sequence[Member], how_many: int, outdated: Collection[str], trouble: Callable[[Member], int]
) -> list[Member]:
    """The most troubled first, then those that are out of date, then from the fullest zone, then the highest number."""
    staying, chosen = list(members), []
    for _one in range(how_many):
        zones = Counter(one.server.zone for one in staying)
        ranks = [(trouble(one), one.server.id in outdated, zones[one.server.zone], one.mark.index) for one in staying]
        chosen.append(staying.pop(ranks.index(max(ranks))))
    return chosen


def check_options(plan: Plan, account: Account, one: Survey, staying: Sequence[Member]) -> None:
    can, spec, subject = account.can, one.spec, f"Group {one.spec.name!r}"
    plan.refusals += can.refusals(spec, _FEATURES, subject)
    if set(spec.zones) - {can.region} and not can.has(Feature.ZONES):
        plan.refusals.append(can.refusal(Feature.ZONES, subject))
    if spec.public_ip is False and not can.has(Feature.PRIVATE_SERVER):
        plan.refusals.append(can.refusal(Feature.PRIVATE_SERVER, subject))
    check_tags(plan, can, subject, spec.tags or ())
    plan.refusals += user_data.problems(spec.user_data_text or "", subject, can)
    if other := next((member.role for member in one.everyone if member.role is not spec.role), None):
        plan.refuse(subject, f"its role cannot change from {other} to {spec.role}", "Add a group with a new name")
    twins = defaultdict(list)
    for member in staying:
        twins[member.mark.index].append(member.server)
    for index, servers in twins.items():
        if index and len(servers) > 1:
            error = duplicate(servers)
            plan.refuse(
                error.subject, error.cause, "Give the id of the one that is not in use to instance_group: delete"
            )


def check_network(plan: Plan, launcher: Launcher, spec: GroupSpec, staying: Sequence[Member]) -> None:
    subnet, subject = launcher.subnet, f"Group {spec.name!r}"
    if not launcher.is_public(spec) and not launcher.can.subnets and site.belongs(subnet, launcher.cluster):
        cause = "public_ip is false, but the cluster's network has no gateway, so its servers could reach nothing"
        plan.refuse(subject, cause, "Remove public_ip, or use an existing network that has a gateway")
    for member in staying:
        address = member.server.private_ip
        if not address or is_placeholder(address) or member.server.status is Status.ERROR:
            continue
        if is_placeholder(subnet.id) or not site.contains(subnet.cidr, address):
            cause = f"{member.server.name} is on another network than {subnet.name!r}, and a cluster cannot move"
            plan.refuse(subject, cause, "Put the network's settings back, or tear the cluster down first")
            return
