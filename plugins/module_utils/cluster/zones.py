"""The zones that a group's servers go to, and whether they are spread evenly over them. Pure."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence

from ..engine.state import CloudState
from ..model.capabilities import Feature
from ..model.marks import Part
from ..model.resources import Firewall, Server
from ..options.groups import GroupSpec
from .membership import Member


def zones_of(state: CloudState, cluster: str, group: GroupSpec) -> tuple[str, ...]:
    """One empty zone where the cloud is left to choose.

    The default zone may differ between operators, so it does not move a cluster that exists.
    """
    capabilities = state.capabilities
    if group.zones and capabilities.has(Feature.ZONES):
        return group.zones
    if not capabilities.resources_are_zonal or capabilities.zone_is_named:
        return (capabilities.default_zone,)
    servers = state.owned_by(Server, cluster, Part.MEMBER)
    own = {server.zone for server in servers if server.mark and server.mark.group == group.name}
    own = own or {
        firewall.zone
        for firewall in state.owned_by(Firewall, cluster, Part.FIREWALL)
        if firewall.mark and firewall.mark.group == group.name
    }
    if own:
        return tuple(sorted(own))
    used = Counter(sorted(server.zone for server in servers))
    return (capabilities.default_zone if not used or capabilities.default_zone in used else used.most_common(1)[0][0],)


def members_to_spread(
    members: Sequence[Member], zones: Sequence[str], target: int, outdated: Collection[str]
) -> list[Member]:
    """The fewest to replace so that no zone has two more than another. Those that are out of date are chosen first.

    Members that are missing or in other zones are not among them: their successors go to the emptiest zones anyway.
    """
    if len(zones) < 2:
        return []
    ordered = sorted(members, key=lambda member: (member.server.id not in outdated, -member.mark.index))
    fullest_first = sorted(([member for member in ordered if member.server.zone == zone] for zone in zones), key=len)[
        ::-1
    ]
    share, rest = divmod(max(target, len(members)), len(zones))
    surplus = (inside[: max(len(inside) - share - (rank < rest), 0)] for rank, inside in enumerate(fullest_first))
    return [member for leaving in surplus for member in leaving]
