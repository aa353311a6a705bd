"""Finds the zones for a group's servers, and says whether the servers are spread evenly over them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence

from ..engine.state import CloudState
from ..model.capabilities import Feature
from ..model.marks import Part
from ..model.resources import Firewall, Resource, Server
from ..options.groups import GroupSpec
from .membership import Member


def zones_of(state: CloudState, cluster: str, group: GroupSpec) -> tuple[str, ...]:
    """Return the zones for a group's servers, or one empty zone where the cloud chooses.

    The default zone may differ between operators. So an existing group, or else its cluster, keeps its zone.
    """
    capabilities = state.capabilities
    if group.zones and capabilities.has(Feature.ZONES):
        return group.zones
    if not capabilities.resources_are_zonal or capabilities.zone_is_named:
        return (capabilities.default_zone,)
    servers = state.owned_by(Server, cluster, Part.MEMBER)
    if zones := _zones_in_group(servers, group):
        return zones
    if zones := _zones_in_group(state.owned_by(Firewall, cluster, Part.FIREWALL), group):
        return zones
    servers_per_zone = Counter(sorted(server.zone for server in servers))
    if not servers_per_zone or capabilities.default_zone in servers_per_zone:
        return (capabilities.default_zone,)
    fullest_zone, _count = servers_per_zone.most_common(1)[0]
    return (fullest_zone,)


def _zones_in_group(resources: Sequence[Resource], group: GroupSpec) -> tuple[str, ...]:
    zones = {resource.zone for resource in resources if resource.mark and resource.mark.group == group.name}
    return tuple(sorted(zones))


def members_to_spread(
    members: Sequence[Member], zones: Sequence[str], target: int, outdated: Collection[str]
) -> list[Member]:
    """Return the fewest members to replace so that no zone has two more than another.

    Members that are out of date are chosen first. Missing members and those in other zones are not returned, because
    their successors are created in the emptiest zones anyway.
    """
    if len(zones) < 2:
        return []
    ordered = sorted(members, key=lambda member: (member.server.id not in outdated, -member.mark.index))
    by_zone = [[member for member in ordered if member.server.zone == zone] for zone in zones]
    share, remainder = divmod(max(target, len(members)), len(zones))
    by_zone.sort(key=len)
    to_replace = []
    for rank, in_zone in enumerate(reversed(by_zone)):
        allowed = share + 1 if rank < remainder else share  # the fullest zones keep the remainder
        to_replace += in_zone[: max(len(in_zone) - allowed, 0)]
    return to_replace
