"""Reads a mapping into a dataclass, and collects every problem instead of stopping at the first.

Each field of the dataclass is declared with `key`, `section` or `sections`, which says how to read it.
"""

# `key` and the functions after it make the fields of dataclasses elsewhere.
# pylint: disable=invalid-field-call

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import MISSING, Field, field, fields, is_dataclass
from typing import Any, TypeVar

from ..model.errors import CloudError, Failures, suggest
from .values import FALSE_WORDS, TRUE_WORDS, Invalid, boolean, is_empty, kind_of, plain_mapping, refuse_secrets

S = TypeVar("S")

_LONGEST_NAME = 35  # an id or a token is longer


class InvalidKey(CloudError):
    """A key of the cluster file, or a module's option, cannot be read."""

    def __init__(self, path: str, cause: str, remedy: str) -> None:
        super().__init__(path, cause, remedy)
        self.path = path  # such as slipway_groups[workers].count


class UnknownKey(InvalidKey):
    def __init__(self, path: str, remedy: str) -> None:
        super().__init__(path, "no such key", remedy)


def has_bad_value_in(error: CloudError, top_level_keys: Collection[str]) -> bool:
    """Return whether the error is about a value inside one of these keys. A misspelt key is not such an error."""
    if not isinstance(error, InvalidKey) or isinstance(error, UnknownKey):
        return False
    return re.split(r"[.\[]", error.path)[0] in top_level_keys


def key(read: Callable[[Any], Any], default: Any = None, *, required: bool = False, secret: bool = False) -> Any:
    """Declare a field that holds one value, which `read` checks and converts.

    A required key has a default too. It is used after a problem, so that the later checks can still run.
    """
    return field(default=default, repr=not secret, metadata={"read": read, "required": required})


def key_or_others(read: Callable[[Any], Any], default: Any, *others: str) -> Any:
    """Declare a field that is required, unless one of the other keys has a value."""
    return field(default=default, metadata={"read": read, "required": False, "others": others})


def overrides() -> Any:
    """Declare a field that holds a mapping in another program's format. It may hold secrets, so it is never shown."""
    return field(default_factory=dict, repr=False, hash=False, metadata={"read": plain_mapping})


def section(kind: type[Any], *, optional: bool = False, switch: bool = False) -> Any:
    """Declare a field that holds a mapping, which is read into the dataclass `kind`.

    A `switch` may also be true, which means the defaults, or false, which means None.
    """
    return field(default=None if optional or switch else kind(), metadata={"section": kind, "switch": switch})


def sections(kind: type[Any], default: tuple[()] | None = ()) -> Any:
    """Declare a field that holds a list of mappings, each of which is read into the dataclass `kind`."""
    return field(default=default, metadata={"sections": kind})


def read_section(kind: type[S], raw: Any, path: str, problems: list[CloudError], prefix: str = "") -> S:
    """Read `raw` into the dataclass `kind`, and add what is wrong to `problems`. An empty value counts as left out."""
    if is_empty(raw):
        raw = {}
    if not isinstance(raw, Mapping):
        problems.append(InvalidKey(path, f"it is {kind_of(raw)}, where keys are expected", _keys_of(kind)))
        return kind()
    specs = {prefix + spec.name: spec for spec in fields(kind)}  # type: ignore[arg-type]
    for name in (str(name) for name in raw if name not in specs):
        problems.append(UnknownKey(_join(path, safe_name(name, "(a long key)")), _unknown_key_remedy(name, specs)))
    found, unreadable = {}, set()
    for name, spec in specs.items():
        value, where = raw.get(name), _join(path, name)
        clean = None if is_empty(value) else _read_value(spec, value, where, problems)
        if spec.metadata.get("required") and clean in (None, ()):
            problems.append(InvalidKey(where, "it is required", "Add it"))
        elif clean is not MISSING and not is_empty(value):
            found[spec.name] = clean
        elif clean is MISSING:
            unreadable.add(spec.name)
    for name, spec in specs.items():
        others = spec.metadata.get("others")
        if others and not any(found.get(each) or each in unreadable for each in (spec.name, *others)):
            problems.append(InvalidKey(_join(path, name), "it is required", f"Add it, or add {' or '.join(others)}"))
    return kind(**found)


def _unknown_key_remedy(name: str, specs: Mapping[str, Field[Any]]) -> str:
    """Return the remedy for an unknown key. It may be a section's key without the nesting, as in slipway_api_port."""
    if ":" in name:
        return "Put a plain space after the colon"
    flat = name.replace(".", "_")
    for outer, spec in specs.items():
        inner = flat.removeprefix(f"{outer}_")
        section_kind = spec.metadata.get("section")
        if section_kind and any(inner_spec.name == inner for inner_spec in fields(section_kind)):
            return f"Write it as {outer}: {{{inner}: ...}}"
    return suggest(name, specs)


def _read_value(spec: Field[Any], value: Any, where: str, problems: list[CloudError]) -> Any:
    """Return the clean value of one field, or MISSING if it is wrong."""
    how = spec.metadata
    if how.get("switch") and str(value).strip().lower() in TRUE_WORDS + FALSE_WORDS:
        return how["section"]() if boolean(value) else None
    if "section" in how:
        return read_section(how["section"], value, where, problems)
    if "sections" in how:
        if isinstance(value, Mapping) and value and all(isinstance(item, Mapping) for item in value.values()):
            remedy = "Begin each entry with a dash, and put its name inside it"
            problems.append(InvalidKey(where, "it is a mapping of names, where a list is expected", remedy))
            return MISSING
        items = value if isinstance(value, list | tuple) else [value]
        found = []
        for position, item in enumerate(items):
            if not is_empty(item):
                found.append(read_section(how["sections"], item, f"{where}[{item_name(item, position)}]", problems))
        return tuple(found)
    try:
        if spec.repr:  # a key that is not secret
            refuse_secrets(value)
        return how["read"](value)
    except Invalid as error:
        problems.append(InvalidKey(where, error.cause, error.remedy))
        return MISSING


def read_options(kind: type[S], options: Mapping[str, Any]) -> S:
    """Read a module's options into the dataclass `kind`, and ignore the options for which it has no field."""
    problems: list[CloudError] = []
    names = [spec.name for spec in fields(kind)]  # type: ignore[arg-type]
    found = read_section(kind, {name: options.get(name) for name in names}, "", problems)
    if problems:
        raise Failures(problems)
    return found


def to_dict(value: Any, prefix: str = "") -> Any:
    """Return a section as plain data that `read_section` accepts, without its secrets."""
    if is_dataclass(value):
        return {prefix + spec.name: to_dict(getattr(value, spec.name)) for spec in fields(value) if spec.repr}
    if isinstance(value, tuple):
        return [to_dict(item) for item in value]
    return str(value) if isinstance(value, str) else value


def item_name(item: Any, position: int) -> str:
    """Return how a message names an item of a list: by its `name`, or else by its position."""
    return safe_name(item.get("name") if isinstance(item, Mapping) else None, str(position))


def safe_name(name: object, otherwise: str) -> str:
    """Return the part of a name that is safe to show, or `otherwise`.

    A secret can end up in a name, as in `{api_token:abc}`, where the space after the colon is missing.
    """
    if not isinstance(name, str) or not name.strip():
        return otherwise
    start = re.match(r"[\w .-]*", name.strip())[0]  # type: ignore[index]
    if max(map(len, start.split("_"))) > _LONGEST_NAME:
        return otherwise
    return start if start == name.strip() else f"{start}{name.strip()[len(start)]}..."


def _join(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def _keys_of(kind: type[Any]) -> str:
    return "Give a mapping with " + ", ".join(spec.name for spec in fields(kind))
