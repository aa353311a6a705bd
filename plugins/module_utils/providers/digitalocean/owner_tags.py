"""Marks for what can carry none: an unattached tag points at it.

An intent goes before the create call and says how to know the result. A tag with the id then takes its place.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace

from ...engine.http import ApiError, Retry
from ...model.marks import Mark
from .tags import Tags, mark_to_tag

_LONGEST_ID = "0" * 36


class OwnerTags:
    def __init__(self, tags: Tags, region: str, parts: Collection[str]) -> None:
        self._tags, self._region, self._parts = tags, region, parts
        self._known: dict[str, Mark] = {}

    def read(self) -> None:
        self._known = {name: mark for name, mark in self._tags.marks_by_tag().items() if mark.part in self._parts}

    def mark_of(self, resource_id: str, **match_keys: str) -> Mark | None:
        """By its id, or else by an intent whose signs it has. Two different marks prove nothing."""
        found = set(self._with_id(resource_id).values()) or set(self._pending_tags(match_keys).values())
        return replace(found.pop(), attributes={}) if len(found) == 1 else None

    def is_assigned(self, resource_id: str, **match_keys: str) -> bool:
        return bool(self._with_id(resource_id)) and not self._pending_tags(match_keys)

    @contextmanager
    def pending_tag(self, mark: Mark, **match_keys: str) -> Iterator[None]:
        mark_to_tag(mark, self._region, {"id": _LONGEST_ID})  # refuses now what could not be settled later
        tag = self._create(mark, match_keys)
        try:
            yield
        except ApiError as error:
            # Any other failure may have come from looking for a create that did land.
            if error.retry is Retry.NEVER and error.method == "POST":
                self._delete(tag)
            raise

    def assign(self, mark: Mark, resource_id: str, exists: Callable[[str], bool]) -> None:
        """Point at the id, then drop the mark's intents and its pointers to what is gone."""
        if mark not in self._with_id(resource_id).values():
            self._create(mark, {"id": resource_id})
        for tag, other in list(self._known.items()):
            target = other.attributes.get("id")
            if other == mark and target != resource_id and not (target and exists(target)):
                self._delete(tag)

    def remove(self, resource_id: str = "", **match_keys: str) -> None:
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
