"""Marks for load balancers and reserved IPs, which cannot carry one.

An owner tag is attached to nothing. Its name has the mark and the id of the resource.

The id is not known before the create call. So a pending tag is written first, with fields that match the resource, such
as its name. If the run dies before it writes the owner tag, the pending tag still identifies the resource.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace

from ...engine.http_client import ApiError, Retry
from ...model.marks import Mark
from .tags import Tags, mark_to_tag

_LONGEST_ID = "0" * 36


class OwnerTags:
    """The owner tags and pending tags of some parts, as `read` last found them and as this task has changed them."""

    def __init__(self, tags: Tags, region: str, parts: Collection[str]) -> None:
        self._tags, self._region, self._parts = tags, region, parts
        self._known: dict[str, Mark] = {}

    def read(self) -> None:
        """Load the tags, through the list cache. Call this before `mark_of` for a list that was just read."""
        self._known = {name: mark for name, mark in self._tags.marks_by_tag().items() if mark.part in self._parts}

    def mark_of(self, resource_id: str, **match_keys: str) -> Mark | None:
        """Return a resource's mark, from its owner tag or else from a pending tag. Two different marks give None."""
        found = set(self._with_id(resource_id).values()) or set(self._pending_tags(match_keys).values())
        return replace(found.pop(), attributes={}) if len(found) == 1 else None

    def is_assigned(self, resource_id: str, **match_keys: str) -> bool:
        """Return whether the resource has its owner tag, and no pending tag is left."""
        return bool(self._with_id(resource_id)) and not self._pending_tags(match_keys)

    @contextmanager
    def pending_tag(self, mark: Mark, **match_keys: str) -> Iterator[None]:
        """Write a pending tag for the create call in the block. Delete it if the cloud refuses that call."""
        mark_to_tag(mark, self._region, {"id": _LONGEST_ID})  # fail now if the owner tag would be too long
        tag = self._create(mark, match_keys)
        try:
            yield
        except ApiError as error:
            # After any other failure the resource may exist, so the pending tag is kept.
            if error.retry is Retry.NEVER and error.method == "POST":
                self._delete(tag)
            raise

    def assign(self, mark: Mark, resource_id: str, exists: Callable[[str], bool]) -> None:
        """Write the owner tag. Then delete the mark's pending tags, and its owner tags of deleted resources."""
        if mark not in self._with_id(resource_id).values():
            self._create(mark, {"id": resource_id})
        for tag, other in list(self._known.items()):
            target = other.attributes.get("id")
            if other == mark and target != resource_id and not (target and exists(target)):
                self._delete(tag)

    def remove(self, resource_id: str = "", **match_keys: str) -> None:
        """Delete the owner tags with this id, and the pending tags that match these fields."""
        for tag in [*self._pending_tags(match_keys), *self._with_id(resource_id)]:
            self._delete(tag)

    def _with_id(self, resource_id: str) -> dict[str, Mark]:
        return {tag: mark for tag, mark in list(self._known.items()) if mark.attributes.get("id") == resource_id}

    def _pending_tags(self, match_keys: dict[str, str]) -> dict[str, Mark]:
        known = list(self._known.items())
        return {tag: mark for tag, mark in known if mark.attributes and mark.attributes.items() <= match_keys.items()}

    def _create(self, mark: Mark, attributes: dict[str, str]) -> str:
        tag = self._tags.create(mark_to_tag(mark, self._region, attributes))
        self._known[tag] = replace(mark, attributes={}).with_attributes(**attributes)
        return tag

    def _delete(self, tag: str) -> None:
        self._tags.delete(tag)
        self._known.pop(tag, None)
