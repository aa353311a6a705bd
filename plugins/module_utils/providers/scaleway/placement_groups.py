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
        body = {"name": wanted.name, "policy_type": "max_availability", "policy_mode": "optional"}
        return PlacementGroup(**common_fields(self.post(PLACEMENT_GROUPS, wanted, body)))
