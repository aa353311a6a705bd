"""Reads a mapping into a dataclass whose fields say how, collecting every problem instead of stopping at one."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import MISSING, field, fields, is_dataclass
from typing import Any, TypeVar

from ..core.errors import CloudError, Failures, suggest
from .values import Invalid, is_empty

S = TypeVar("S")


def key(read: Callable[[Any], Any], default: Any = None, *, required: bool = False, secret: bool = False) -> Any:
    """A required key has a default too: it stands in after a problem, so that later checks can run."""
    return field(default=default, repr=not secret, metadata={"read": read, "required": required})


def section(kind: type[Any], *, optional: bool = False) -> Any:
    return field(default=None if optional else kind(), metadata={"section": kind})


def sections(kind: type[Any], default: tuple[()] | None = ()) -> Any:
    return field(default=default, metadata={"sections": kind})


def read_section(kind: type[S], raw: Any, path: str, problems: list[CloudError], prefix: str = "") -> S:
    """An empty value counts as left out."""
    if is_empty(raw):
        raw = {}
    if not isinstance(raw, Mapping):
        problems.append(CloudError(path, f"it is a {type(raw).__name__}, where keys are expected", _keys_of(kind)))
        return kind()
    specs = {prefix + spec.name: spec for spec in fields(kind)}  # type: ignore[arg-type]
    for name in raw.keys() - specs.keys():
        problems.append(CloudError(_join(path, str(name)), "no such key", suggest(str(name), specs)))
    found = {}
    for name, spec in specs.items():
        value, where = raw.get(name), _join(path, name)
        if is_empty(value):
            if spec.metadata.get("required"):
                problems.append(CloudError(where, "it is required", "Add it"))
        elif (clean := _read_value(spec.metadata, value, where, problems)) is not MISSING:
            found[spec.name] = clean
    return kind(**found)


def _read_value(how: Mapping[str, Any], value: Any, where: str, problems: list[CloudError]) -> Any:
    if "section" in how:
        return read_section(how["section"], value, where, problems)
    if "sections" in how:
        items = value if isinstance(value, list | tuple) else [value]
        return tuple(
            read_section(how["sections"], item, f"{where}[{_item_name(item, position)}]", problems)
            for position, item in enumerate(items)
            if not is_empty(item)
        )
    try:
        return how["read"](value)
    except Invalid as error:
        problems.append(CloudError(where, error.cause, error.remedy))
        return MISSING


def read_options(kind: type[S], options: Mapping[str, Any]) -> S:
    """The options that a dataclass has fields for, out of all that a module was given."""
    problems: list[CloudError] = []
    names = [spec.name for spec in fields(kind)]  # type: ignore[arg-type]
    found = read_section(kind, {name: options.get(name) for name in names}, "", problems)
    if problems:
        raise Failures(problems)
    return found


def written(value: Any, prefix: str = "") -> Any:
    """A section as plain data that reads back the same, without its secrets."""
    if is_dataclass(value):
        return {prefix + spec.name: written(getattr(value, spec.name)) for spec in fields(value) if spec.repr}
    if isinstance(value, tuple):
        return [written(item) for item in value]
    return str(value) if isinstance(value, str) else value


def _item_name(item: Any, position: int) -> object:
    name = item.get("name") if isinstance(item, Mapping) else None
    return name if isinstance(name, str) and name else position


def _join(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def _keys_of(kind: type[Any]) -> str:
    return "Give a mapping with " + ", ".join(spec.name for spec in fields(kind))
