"""Nova's server groups."""

from __future__ import annotations

from dataclasses import replace

from ...engine.http_client import Json
from ...model import marks, names
from ...model.resources import PlacementGroup
from .base import OpenStackAdapter


class ServerGroups(OpenStackAdapter[PlacementGroup]):
    """Server groups with soft anti-affinity. The hard kind leaves servers in ERROR on a cloud with few hosts.

    A server group has only a name, so the name is its mark.
    """

    kind = PlacementGroup

    def list_all(self) -> list[PlacementGroup]:
        items = self.client.items("compute/os-server-groups", "server_groups")
        marked = [(item, marks.read_name(item.get("name"))) for item in items if not self.client.is_foreign(item)]
        return [
            PlacementGroup(name=names.stem(mark.cluster) if mark else item.get("name") or "", id=item["id"], mark=mark)
            for item, mark in marked
        ]

    def create(self, wanted: PlacementGroup) -> PlacementGroup:
        def find_created() -> Json | None:
            return next(
                ({"server_group": {"id": group.id}} for group in self.list_all() if group.mark == wanted.mark), None
            )

        group = {"name": wanted.mark.as_name if wanted.mark else wanted.name, "policies": ["soft-anti-affinity"]}
        made = self.client.create("compute/os-server-groups", {"server_group": group}, find_created)
        return replace(wanted, id=made["server_group"]["id"])

    def delete(self, to_delete: PlacementGroup) -> None:
        self.client.delete(f"compute/os-server-groups/{to_delete.id}")
