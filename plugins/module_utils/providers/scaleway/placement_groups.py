"""Scaleway's placement groups."""

from __future__ import annotations

from collections.abc import Sequence

from ...engine.http_client import Json
from ...model.resources import PlacementGroup
from .base import PLACEMENT_GROUPS, EndpointAdapter, common_fields


class PlacementGroups(EndpointAdapter[PlacementGroup]):
    kind = PlacementGroup
    endpoint = PLACEMENT_GROUPS

    def to_resources(self, items: Sequence[Json], cluster: str = "") -> list[PlacementGroup]:
        return [PlacementGroup(**common_fields(item)) for item in items]

    def create(self, wanted: PlacementGroup) -> PlacementGroup:
        arguments = {"name": wanted.name, "policy_type": "max_availability", "policy_mode": "optional"}
        item = self.create_marked(PLACEMENT_GROUPS, wanted, self.client.instance.create_placement_group, arguments)
        return PlacementGroup(**common_fields(item))

    def send_delete(self, to_delete: PlacementGroup) -> None:
        self.client.instance.delete_placement_group(zone=to_delete.zone, placement_group_id=to_delete.id)
