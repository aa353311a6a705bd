"""What OpenStack's adapters share."""

from __future__ import annotations

from typing import Any, ClassVar, TypeVar
from urllib.parse import quote

from ...engine.adapter import Adapter
from ...engine.http import Json
from ...engine.runtime import Runtime
from ...model import marks
from ...model.marks import Mark
from ...model.resources import Resource
from .client import OpenStackClient

R = TypeVar("R", bound=Resource)


class OpenStackAdapter(Adapter[R]):
    def __init__(self, runtime: Runtime, client: OpenStackClient) -> None:
        super().__init__(runtime)
        self.client = client


class NeutronAdapter(OpenStackAdapter[R]):
    """Neutron takes no tags on creation, so the mark is in the description."""

    noun: ClassVar[str]

    @property
    def path(self) -> str:
        return f"network/{self.noun.replace('_', '-')}s"

    def items(self, **params: Any) -> list[Json]:
        return self.client.items(self.path, f"{self.noun}s", **params)

    def own_items(self, **fields: str) -> list[Json]:
        """The project's that have these values. The filter only shortens the reply, so each item is checked."""
        items = self.client.own_items(self.path, f"{self.noun}s", **fields)
        return [item for item in items if fields.items() <= item.items()]

    def common_fields(self, item: Json) -> Json:
        return {
            "id": item["id"],
            "name": item.get("name") or "",
            "mark": marks.read_text(item.get("description")) if self.client.owns(item) else None,
            "description": item.get("description") or "",
            "tags": marks.plain_tags(item.get("tags") or ()),
            "raw": item,
        }

    def post(self, mark: Mark | None, body: Json) -> Json:
        description = mark.token if mark else ""

        def find_created() -> Json | None:
            found = self.own_items(description=description) if description else []
            return {self.noun: found[0]} if found else None

        created: Json = self.client.create(self.path, {self.noun: {**body, "description": description}}, find_created)
        return dict(created[self.noun])

    def put(self, resource_id: str, body: Json) -> Json:
        return dict(self.client.write("PUT", f"{self.path}/{resource_id}", {self.noun: body})[self.noun])

    def retag(self, before: R, after: R) -> None:
        """Tag by tag, so that what others add meanwhile stays."""
        for tag in sorted(after.tags - before.tags):
            self.client.write("PUT", f"{self.path}/{after.id}/tags/{quote(tag, safe='')}")
        for tag in sorted(before.tags - after.tags):
            self.client.delete(f"{self.path}/{after.id}/tags/{quote(tag, safe='')}")

    def delete(self, to_delete: R) -> None:
        self.client.delete(f"{self.path}/{to_delete.id}")


def without_empty(**values: Any) -> Json:
    """The values that are set."""
    return {name: value for name, value in values.items() if value}
