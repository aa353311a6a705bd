"""The base classes of OpenStack's adapters."""

from __future__ import annotations

from typing import Any, ClassVar, TypeVar
from urllib.parse import quote

from ...engine.adapter import Adapter
from ...engine.http_client import Json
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
    """The base class for a kind of Neutron resource.

    The mark is in the description, because Neutron accepts no tags in a create call.
    """

    noun: ClassVar[str]  # the API's word for one item, such as security_group

    @property
    def path(self) -> str:
        return f"network/{self.noun.replace('_', '-')}s"

    def items(self, **params: Any) -> list[Json]:
        """Return all items that the credentials can see, including those of other projects."""
        return self.client.items(self.path, f"{self.noun}s", **params)

    def own_items(self, **fields: str) -> list[Json]:
        """Return the project's items that have these values. Each is checked, because Neutron may ignore a filter."""
        items = self.client.own_items(self.path, f"{self.noun}s", **fields)
        return [item for item in items if fields.items() <= item.items()]

    def common_fields(self, item: Json) -> Json:
        """Return the fields of `Resource` for an item. A mark on another project's item is ignored."""
        return {
            "id": item["id"],
            "name": item.get("name") or "",
            "mark": marks.read_text(item.get("description")) if self.client.owns(item) else None,
            "description": item.get("description") or "",
            "tags": marks.plain_tags(item.get("tags") or ()),
            "raw": item,
        }

    def post(self, mark: Mark | None, body: Json) -> Json:
        """Create an item with this mark, and return it."""
        description = mark.token if mark else ""

        def find_created() -> Json | None:
            found = self.own_items(description=description) if description else []
            return {self.noun: found[0]} if found else None

        created: Json = self.client.create(self.path, {self.noun: {**body, "description": description}}, find_created)
        return dict(created[self.noun])

    def put(self, resource_id: str, body: Json) -> Json:
        """Update these fields of an item, and return it."""
        return dict(self.client.write("PUT", f"{self.path}/{resource_id}", {self.noun: body})[self.noun])

    def retag(self, before: R, after: R) -> None:
        """Add and remove tags one at a time, so that tags that others add meanwhile are kept."""
        for tag in sorted(after.tags - before.tags):
            self.client.write("PUT", f"{self.path}/{after.id}/tags/{quote(tag, safe='')}")
        for tag in sorted(before.tags - after.tags):
            self.client.delete(f"{self.path}/{after.id}/tags/{quote(tag, safe='')}")

    def delete(self, to_delete: R) -> None:
        self.client.delete(f"{self.path}/{to_delete.id}")


def without_empty(**values: Any) -> Json:
    """Return the arguments that are not empty, for the body of a request."""
    return {name: value for name, value in values.items() if value}
