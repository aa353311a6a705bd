"""The one way to compare resources and to show changes: as reasons, results, diffs and text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from typing import Any

from ..model.marks import PREFIX, Part
from ..model.resources import MarkerTag, Resource, Route, Rule
from .placeholders import known
from .plan import Action, AnyChange, Kept
from .progress import printable

_DECISION_TAG_PREFIXES = (f"{PREFIX}-{Part.KEEP}-", f"{PREFIX}-{Part.RELEASE}-")  # see teardown/decision_tags.py
_SIGNS = {Action.CREATE: "+", Action.UPDATE: "~", Action.DELETE: "-"}


def plain(value: Any) -> Any:
    """Model values as JSON-like data, without the fields that are not to be shown."""
    if isinstance(value, Rule):
        return str(value)
    if isinstance(value, Route):
        return f"{value.destination} via {value.next_hop}"
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value) if field.repr}
    if isinstance(value, frozenset):
        return sorted(map(plain, value))
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    return str(value) if isinstance(value, str) else value


def as_text(message: str) -> str:
    """A message without control characters, so that a name from a cloud cannot give orders to a terminal."""
    return "\n".join(map(printable, message.split("\n")))


def differences(before: Any, after: Any, skip: Iterable[str] = ()) -> list[str]:
    """A phrase for each shown field that differs between two dataclasses of one type."""
    phrases = []
    for field in fields(before):
        old, new = getattr(before, field.name), getattr(after, field.name)
        if old == new or not field.repr or field.name in skip:
            continue
        if isinstance(old, frozenset):
            moves = [f"+{item}" for item in plain(new - old)] + [f"-{item}" for item in plain(old - new)]
            phrases.append(f"{field.name} {', '.join(moves)}")
        elif is_dataclass(old) and is_dataclass(new):
            phrases += [f"{field.name} {phrase}" for phrase in differences(old, new)]
        elif is_dataclass(new):
            phrases.append(f"{field.name} is missing")
        else:
            phrases.append(f"{field.name} {plain(old) or 'none'} -> {plain(new) or 'none'}")
    return phrases


def is_internal(change: AnyChange) -> bool:
    """Return whether a change only touches our own marks and tags. Text for people leaves such a change out."""
    before, after = change.before, change.after
    if isinstance(change.resource, MarkerTag):
        return True
    if before is None or after is None or _without_decision_tags(before) != _without_decision_tags(after):
        return False
    old, new = (resource.mark.attributes if resource.mark else {} for resource in (before, after))
    if old.get("detached") != new.get("detached"):  # only a mark changes, but the user asked for that
        return False
    return old != new or before.tags != after.tags


def _without_decision_tags(resource: Resource) -> Resource:
    """A mark's attributes can stay, because a comparison ignores them."""
    return replace(resource, tags=frozenset(tag for tag in resource.tags if not tag.startswith(_DECISION_TAG_PREFIXES)))


def brief(resource: Resource, reason: str) -> dict[str, Any]:
    return {"kind": resource.kind, "name": resource.name, "id": known(resource.id), "reason": reason}


def entries(changes: Iterable[AnyChange]) -> list[dict[str, Any]]:
    return [{"action": str(change.action), **brief(change.resource, change.reason)} for change in changes]


def kept_entries(kept: Iterable[Kept]) -> list[dict[str, Any]]:
    return [brief(entry.resource, entry.reason) for entry in kept]


def diffs(changes: Iterable[AnyChange]) -> list[dict[str, Any]]:
    def shown(resource: Resource | None) -> dict[str, Any]:
        return {key: value for key, value in plain(resource).items() if value not in ("", [])} if resource else {}

    return [
        {
            "before_header": change.resource.label,
            "after_header": change.resource.label,
            "before": shown(change.before),
            "after": shown(change.after),
        }
        for change in changes
    ]


def lines(plan: Sequence[Mapping[str, Any]], kept: Sequence[Mapping[str, Any]] = ()) -> list[str]:
    """Plan entries as a table for people, with a count at the end."""
    rows = [(_SIGNS[entry["action"]], entry) for entry in plan] + [("=", entry) for entry in kept]
    kind_width = max((len(entry["kind"]) for _sign, entry in rows), default=0)
    name_width = min(max((len(entry["name"]) for _sign, entry in rows), default=0), 40)
    table = [
        printable(f"{sign} {entry['kind']:{kind_width}}  {entry['name']:{name_width}}  {entry['reason']}".rstrip())
        for sign, entry in rows
    ]
    counts = Counter(entry["action"] for entry in plan)
    total = ", ".join(f"{counts[action]} to {action}" for action in Action) if plan else "nothing to change"
    return [*table, f"Plan - {total}" + (f", {len(kept)} kept." if kept else ".")]
