"""Stand-ins for values that only the cloud can give, such as the id of a resource that a plan will create."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar, cast

T = TypeVar("T")


class Placeholder(str):
    """A type of its own, so that no text from a user or a cloud can pass for one."""

    __slots__ = ()


def placeholder(field: str, where: str) -> Placeholder:
    return Placeholder(f"({field.replace('_', ' ')} of new {where})")


def is_placeholder(value: object) -> bool:
    return isinstance(value, Placeholder)


def known(value: str) -> str | None:
    """For results: a value that is empty or not yet known is null."""
    return str(value) if value and not is_placeholder(value) else None


def _parts(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in fields(value) if field.name != "raw"}


def within(value: object) -> Iterator[str]:
    if isinstance(value, Placeholder):
        yield value
    elif is_dataclass(value):
        yield from within(tuple(_parts(value).values()))
    elif isinstance(value, tuple | frozenset):
        for item in value:
            yield from within(item)


def filled(value: T, answers: Mapping[str, str]) -> T:
    if isinstance(value, Placeholder):
        return cast("T", answers.get(value, value))
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{name: filled(part, answers) for name, part in _parts(value).items()})
    if isinstance(value, tuple | frozenset):
        return cast("T", type(value)(filled(item, answers) for item in value))
    return value


def own(resource: object) -> dict[str, str]:
    """The placeholders that stand directly in a resource's fields, by field."""
    return {name: value for name, value in _parts(resource).items() if is_placeholder(value)}
