"""Placeholders for values that only the cloud can give, such as the id of a resource that a plan will create.

`Plan.create` makes them, later changes use them, and the executor fills in the real values. Any string operation turns
a placeholder into ordinary text that nothing fills, so use `with_suffix` to extend one.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar, cast

T = TypeVar("T")


class Placeholder(str):
    """Text that stands for a value that is not known yet.

    It has its own type, so that text from a user or a cloud is never mistaken for a placeholder.
    """

    suffix = ""  # the end of the text that is appended to the real value

    @property
    def base(self) -> Placeholder:
        """The placeholder without its suffix, as a change provides it."""
        return Placeholder(self.removesuffix(self.suffix))


def placeholder(field: str, where: str) -> Placeholder:
    """Return a placeholder that reads like "(address of new floating_ip api)"."""
    return Placeholder(f"({field.replace('_', ' ')} of new {where})")


def with_suffix(value: str, suffix: str) -> str:
    """Append text, such as "/32", to a value that may be a placeholder.

    For a placeholder, the result is a placeholder too. It waits for the same change, and is filled with the real value
    and the suffix.
    """
    if not isinstance(value, Placeholder):
        return value + suffix
    extended = Placeholder(value + suffix)
    extended.suffix = value.suffix + suffix
    return extended


def is_placeholder(value: object) -> bool:
    return isinstance(value, Placeholder)


def known(value: str) -> str | None:
    """Return the value for a module's result, or None if it is empty or not known yet."""
    return str(value) if value and not is_placeholder(value) else None


def within(value: object) -> Iterator[str]:
    """Yield every placeholder inside dataclasses, tuples and frozensets, without its suffix."""
    if isinstance(value, Placeholder):
        yield value.base
    elif is_dataclass(value):
        yield from within(tuple(_field_values(value).values()))
    elif isinstance(value, tuple | frozenset):
        for item in value:
            yield from within(item)


def filled(value: T, real_values: Mapping[str, str]) -> T:
    """Return a copy with real values in place of placeholders. A placeholder without a real value stays."""
    if isinstance(value, Placeholder):
        return cast("T", _filled_text(value, real_values))
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{name: filled(part, real_values) for name, part in _field_values(value).items()})
    if isinstance(value, tuple | frozenset):
        return cast("T", type(value)(filled(item, real_values) for item in value))
    return value


def _filled_text(value: Placeholder, real_values: Mapping[str, str]) -> str:
    real = real_values.get(value.base)
    if real is None or (value.suffix and not real):  # a suffix alone, such as "/32", is not a value
        return value
    return real + value.suffix


def _field_values(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in fields(value) if field.name != "raw"}
