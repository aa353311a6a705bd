"""Nova's server groups."""

from __future__ import annotations

from dataclasses import replace

from ...engine.http_client import Json, tolerating
from ...model import marks, names
from ...model.resources import PlacementGroup
from .base import OpenStackAdapter
from .sdk_calls import id_of, listed, nova


class ServerGroups(OpenStackAdapter[PlacementGroup]):
    """Server groups with soft anti-affinity. The hard kind leaves servers in ERROR on a cloud with few hosts.

    A server group has only a name, so the name is its mark.
    """

    kind = PlacementGroup

    def list_all(self) -> list[PlacementGroup]:
        items = listed(nova(self.client).server_groups, "compute/os-server-groups", "server_groups", "id")
        return [_model(item) for item in items if not self.client.is_foreign(item)]

    def create(self, wanted: PlacementGroup) -> PlacementGroup:
        def create() -> str:
            name = wanted.mark.as_name if wanted.mark else wanted.name
            return id_of(nova(self.client).create_server_group(name=name, policies=["soft-anti-affinity"]))

        def find_created() -> str | None:
            return next((group.id for group in self.list_all() if group.mark == wanted.mark), None)

        return replace(wanted, id=self.client.create_once(create, find_created))

    def delete(self, to_delete: PlacementGroup) -> None:
        with tolerating(404):
            nova(self.client).delete_server_group(to_delete.id)


def _model(item: Json) -> PlacementGroup:
    name = item.get("name") or ""
    mark = marks.read_name(name)
    return PlacementGroup(name=names.stem(mark.cluster) if mark else name, id=item["id"], mark=mark)
