"""The base classes of OpenStack's adapters."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, ClassVar, TypeVar
from urllib.parse import quote

from ...engine.adapter import Adapter
from ...engine.http_client import ApiError, Json, tolerating
from ...engine.runtime import Runtime
from ...model import marks
from ...model.marks import Mark
from ...model.resources import Resource
from .client import OpenStackClient
from .sdk_calls import listed

R = TypeVar("R", bound=Resource)


class OpenStackAdapter(Adapter[R]):
    def __init__(self, runtime: Runtime, client: OpenStackClient) -> None:
        super().__init__(runtime)
        self.client = client


class NeutronAdapter(OpenStackAdapter[R]):
    """The base class for a kind of Neutron resource.

    The mark is in the description, because Neutron accepts no tags in a create call.

    `items` and `own_items` are raw calls. They are for lists that can be long, because an object of the SDK takes 1 to
    2 ms to build. `from_sdk` reads the short ones.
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

    def from_sdk(self, call: Callable[[], Iterable[Any]], *required: str) -> list[Json]:
        """Return the objects of a call of the SDK as items. Each must have its id and the `required` fields."""
        return listed(call, self.path, f"{self.noun}s", "id", *required, subject=self.path)  # the call may be a write

    def one_from_sdk(self, call: Callable[[], Any]) -> Json:
        return self.from_sdk(lambda: [call()])[0]

    def create_marked(self, create: Callable[..., Any], mark: Mark | None, **fields: Any) -> Json:
        """Create an item with this mark through a method of the SDK, and return it."""
        description = mark.token if mark else ""
        return self.client.create_once(
            lambda: self.one_from_sdk(lambda: create(description=description, **fields)),
            lambda: next(iter(self.own_items(description=description)), None) if description else None,
        )

    def retag(self, sdk_class: Any, before: R, after: R) -> None:
        """Add and remove tags one at a time, so that tags that others add meanwhile are kept."""
        if before.tags == after.tags:
            return
        resource = sdk_class.existing(id=after.id, tags=[])
        # The SDK puts a tag into the URL as it is.
        for tag in sorted(after.tags - before.tags):
            resource.add_tag(self.client.network, quote(tag, safe=""))
        for tag in sorted(before.tags - after.tags):
            with tolerating(404):
                resource.remove_tag(self.client.network, quote(tag, safe=""))


class RouterExtensionAdapter(NeutronAdapter[R]):
    """The base class for a kind that exists only if Neutron has the extension `router`."""

    lacks_extension = False  # known after the first list

    def unless_extension_is_missing(self, read: Callable[[], list[Json]]) -> list[Json]:
        """Return the items, or none if Neutron lacks the extension. A 404 alone could also come from a broken proxy."""
        if self.lacks_extension:
            return []
        try:
            return read()
        except ApiError as error:
            if error.status != 404:
                raise
            aliases = {extension.alias for extension in self.client.network.extensions()}
            if "router" in aliases or None in aliases:
                raise
        self.lacks_extension = True
        return []


def without_empty(**values: Any) -> Json:
    """Return the arguments that are not empty, for the body of a request."""
    return {name: value for name, value in values.items() if value}
