"""Plans the placement group that spreads the control plane over different hosts."""

from __future__ import annotations

from ....model import names
from ....model.marks import Mark, Part
from ....model.resources import PlacementGroup, Role
from .context import MemberContext, Slot


class PlacementGroups:
    """Plans each placement group once. All control-plane groups share one, or one per zone where it is zonal."""

    def __init__(self, context: MemberContext) -> None:
        self._context = context
        self._ids_by_zone: dict[str, str] = {}

    def id_for(self, slot: Slot) -> str:
        """Return the id of the placement group for a new server, or "" if it gets none."""
        context = self._context
        if not context.capabilities.has_placement_groups or slot.group.role is not Role.CONTROL_PLANE:
            return ""
        if not context.state.is_readable(PlacementGroup, context.cluster):
            # A new one could be a second one. A server can do without, because the spreading is not guaranteed anyway.
            context.plan.warn(f"{slot.name} gets no placement group, so control-plane servers may share a host.")
            return ""
        zone = slot.zone if context.capabilities.resources_are_zonal else ""
        if zone not in self._ids_by_zone:
            mark = Mark(context.cluster, Part.PLACEMENT_GROUP)
            have = context.state.marked(PlacementGroup, mark, zone)
            if have is None:
                wanted = PlacementGroup(name=names.stem(context.cluster), mark=mark, zone=zone)
                have = context.plan.create(wanted, "spreads the control plane over different hosts").resource
            self._ids_by_zone[zone] = have.id
        return self._ids_by_zone[zone]
