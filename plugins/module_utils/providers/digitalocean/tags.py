"""Marks as tags. A tag belongs to the whole account, so each of ours names its region and is deleted in the end."""

from __future__ import annotations

import threading
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from ...engine.http import Json
from ...model import marks, names
from ...model.errors import CloudError
from ...model.marks import Mark, Part
from .client import DigitalOceanClient

_MEMBER_PARTS = (Part.MEMBER, Part.ATTRIBUTES, Part.CREATED_TAG)
# Each has a tag of its own, so that changing one never touches the others.
_CHANGING_ATTRIBUTES = ("user", "tags", "detached", "joining")


def mark_to_tag(mark: Mark, region: str, attributes: Mapping[str, str] | None = None) -> str:
    pairs = (f":{key}:{marks.escape(value)}" for key, value in sorted((attributes or {}).items()) if value)
    text = replace(mark, scope=region).token + "".join(pairs)
    if len(text) > marks.MAX_LENGTH:
        cause = f"it needs {len(text)} characters, and DigitalOcean allows {marks.MAX_LENGTH}"
        remedy = "Shorten the names in it; a capital, dot or underscore counts as three"
        raise CloudError(f"The mark of {mark.name or mark.group or mark.cluster!r}", cause, remedy)
    return text


def cluster_tag(cluster: str, region: str) -> str:
    """On every member. It has no facts, and serves to list and to select them."""
    return mark_to_tag(Mark(cluster, Part.ATTRIBUTES), region)


def group_tag(cluster: str, group: str, region: str) -> str:
    return mark_to_tag(Mark(cluster, Part.MEMBER, group), region)


def member_tags(mark: Mark, region: str) -> list[str]:
    """Droplets that are created together share their tags, so a member's number is in its name alone."""
    fixed = {key: value for key, value in mark.attributes.items() if key not in _CHANGING_ATTRIBUTES}
    changing = [{key: value} for key, value in mark.attributes.items() if key in _CHANGING_ATTRIBUTES]
    attributes = [mark_to_tag(Mark(mark.cluster, Part.ATTRIBUTES), region, some) for some in ({}, fixed, *changing)]
    return sorted({mark_to_tag(replace(mark, index=0), region), *attributes})


def member_mark(droplet: Json, region: str) -> Mark | None:
    tags = droplet.get("tags") or ()
    mark = marks.read(tags, region)
    if mark is None:
        return None
    # An update that was cut short leaves two values. Neither may pass for the wanted one, or it is never finished.
    parsed = [other.attributes for other in map(marks.parse_token, tags) if other and other.cluster == mark.cluster]
    for key in _CHANGING_ATTRIBUTES:
        values = sorted({attributes[key] for attributes in parsed if key in attributes})
        if len(values) > 1:
            mark = mark.with_attributes(**{key: "" if key == "user" else "-".join(values)})
    return replace(mark, index=names.member_index(droplet["name"]))


def firewall_tags(firewall: Json) -> set[str]:
    sources = (rule.get("sources") or {} for rule in firewall.get("inbound_rules") or ())
    return {tag for holder in (firewall, *sources) for tag in holder.get("tags") or ()}


class Tags:
    def __init__(self, client: DigitalOceanClient) -> None:
        self._client = client
        self._lock = threading.RLock()
        self._created: dict[str, str] = {}
        self._to_keep: set[str] = set()
        self._deleted: set[str] = set()
        self._used_by_firewalls: set[str] = set()  # by a firewall

    def marks_by_tag(self) -> dict[str, Mark]:
        """This region's, of every cluster, by name."""
        parsed = {tag["name"]: marks.parse_token(tag["name"]) for tag in self._client.cached_items("tags")}
        self._deleted -= parsed.keys()
        return {name: mark for name, mark in parsed.items() if mark and mark.scope == self._client.region}

    def unused(self, cluster: str) -> dict[str, Mark]:
        """Return the tags that `delete_unused` would delete: unused member tags and created-by tags."""
        listed = self._client.cached_items("tags")
        counts = {tag["name"]: (tag.get("resources") or {}).get("count") for tag in listed}
        by_digest = {_digest(name): name for name in counts}
        candidates = {}
        for name in counts:
            mark = marks.parse_token(name)
            if mark and (mark.cluster, mark.scope) == (cluster, self._client.region) and mark.part in _MEMBER_PARTS:
                subject = by_digest.get(mark.name, name) if mark.part == Part.CREATED_TAG else name
                if not counts[subject]:
                    candidates[name] = mark, subject
        firewalls = self._client.cached_items("firewalls") if candidates else []
        named = {tag for firewall in firewalls for tag in firewall_tags(firewall)}
        return {name: mark for name, (mark, tag) in candidates.items() if tag not in named and self._is_unattached(tag)}

    def keep(self, tags: Iterable[str]) -> None:
        """This task is about to use them, so it must not sweep them."""
        with self._lock:
            self._to_keep.update(tags)
            self._deleted -= self._to_keep

    def create(self, tag: str) -> str:
        """Returns the account's spelling, which may differ in case."""
        with self._lock:
            self.keep([tag])
            if tag not in self._created:
                made = self._client.write("POST", "tags", {"name": tag}).get("tag") or {}
                self._created[tag] = made.get("name") or tag
            return self._created[tag]

    def delete(self, tag: str) -> None:
        if tag not in self._deleted:
            self._client.delete(f"tags/{tag}")
            self._deleted.add(tag)
            self._created.pop(tag, None)

    def record_created(self, cluster: str, tags: Collection[str]) -> None:
        """Before users' tags are used: leave a receipt for each that exists only because clusters asked for it."""
        with self._lock:
            new_tags = set(tags) - self._to_keep
            present = [tag["name"] for tag in self._client.items("tags")] if new_tags else []
            recorded = {mark.name for mark in map(marks.parse_token, present) if mark and mark.part == Part.CREATED_TAG}
            for tag in sorted(new_tags):
                is_ours = _digest(tag) in recorded or tag.lower() not in map(str.lower, present)
                if is_ours and self._created_by_tag(cluster, tag) not in present:
                    self.create(self._created_by_tag(cluster, tag))
            self.keep(new_tags)

    def delete_unused(self, cluster: str, tags: Collection[str]) -> None:
        """Delete those that we brought into being and that nothing carries or names any more."""
        with self._lock:
            candidates = set(tags) - self._to_keep - self._deleted - self._used_by_firewalls
            if candidates:
                self._used_by_firewalls |= {
                    tag for firewall in self._client.items("firewalls") for tag in firewall_tags(firewall)
                }
            for tag in sorted(candidates - self._used_by_firewalls):
                if marks.is_token(tag):
                    if self._is_unattached(tag):
                        self.delete(tag)
                elif not self._client.item(f"tags/{self._created_by_tag(cluster, tag)}", "tag"):
                    self._to_keep.add(tag)  # it was there before us
                elif self._is_unattached(tag) and all(
                    item.get("tag") != tag for item in self._client.items("load_balancers")
                ):
                    self.delete(tag)
                    self.delete(self._created_by_tag(cluster, tag))

    def delete_unused_after_firewall(self, cluster: str, tag: str) -> None:
        with self._lock:
            self._used_by_firewalls.clear()
            self.delete_unused(cluster, [tag])

    def delete_created_by_tag(self, created_by_tag: Mark) -> None:
        """Delete a receipt, and its tag unless others have come to use that."""
        present = [tag["name"] for tag in self._client.items("tags")]
        self.delete_unused(created_by_tag.cluster, [name for name in present if _digest(name) == created_by_tag.name])
        self.delete(mark_to_tag(created_by_tag, self._client.region))

    def _created_by_tag(self, cluster: str, tag: str) -> str:
        return mark_to_tag(Mark(cluster, Part.CREATED_TAG, name=_digest(tag)), self._client.region)

    def _is_unattached(self, tag: str) -> bool:
        """The count covers every kind of resource, and the list guards against a count that lags."""
        found = self._client.item(f"tags/{tag}", "tag")
        count = (found.get("resources") or {}).get("count") if found else 0
        # Without a count, somebody's volume or database may carry a user's tag.
        if count or (count is None and not marks.is_token(tag)):
            return False
        droplets = self._client.get("droplets", tag_name=tag, per_page=1).get("droplets") or []
        if droplets and not _carries(droplets[0], tag):  # the filter was ignored
            droplets = self._client.items("droplets")
        return not any(_carries(droplet, tag) for droplet in droplets)


def _carries(droplet: Json, tag: str) -> bool:
    return tag.lower() in map(str.lower, droplet.get("tags") or ())


def _digest(tag: str) -> str:
    return marks.digest(tag.lower(), 16)
