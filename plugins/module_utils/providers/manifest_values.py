"""Applies a user's `values` to a controller that upstream publishes as a manifest, and not as a chart."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from ..model.addons import Edit
from ..model.errors import CloudError

_KEYS: Mapping[str, tuple[type, str]] = {
    "image": (str, "text"),
    "env": (Mapping, "a mapping of names to values"),
    "args": (list, "a list"),
    "pod": (Mapping, "a mapping with keys of a pod's spec"),
}


def value_problems(values: Mapping[str, Any], path: str) -> Iterator[CloudError]:
    """Yield an error for each key that `with_values` cannot use."""
    if values.keys() - _KEYS.keys():
        cause = "this program comes from a manifest, so it has no values of a chart"
        yield CloudError(path, cause, f"Use only the keys {', '.join(_KEYS)}")
    for name, (kind, in_words) in _KEYS.items():
        if values.get(name) is not None and not isinstance(values[name], kind):
            yield CloudError(f"{path}.{name}", f"it is not {in_words}", f"Give {in_words}")


def with_values(edit: Edit, values: Mapping[str, Any]) -> Edit:
    """Return our edit with the user's values. A variable whose value is null or empty is not set."""
    env = {**edit.env, **(values.get("env") or {})}
    return replace(
        edit,
        image=values.get("image") or edit.image,
        env={name: _text(value) for name, value in env.items() if value not in (None, "")},
        args=(*edit.args, *map(_text, values.get("args") or ())),
        pod={**edit.pod, **(values.get("pod") or {})},
    )


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
