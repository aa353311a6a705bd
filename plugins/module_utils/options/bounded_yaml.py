"""Reads YAML or JSON text within fixed limits, because a few lines of aliases can stand for gigabytes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from .values import Invalid

try:  # noqa: SIM105
    import yaml
except ImportError:  # Ansible and every SDK that we use depend on it
    pass

# What an alias or a merge key repeats is counted each time.
MAX_CHARACTERS = 4_000_000
MAX_VALUES = 100_000
MAX_DEPTH = 32

_LONGEST_NUMBER = 100  # a longer one stays text, since converting it takes quadratic time


class TooLarge(Invalid):
    """One of the limits is exceeded."""


class RespelledInt(int):
    """A whole number that was not written in plain decimal, such as 0443, which YAML reads as 291."""

    written: str


@dataclass
class _Size:
    """Counts values and characters, and raises `TooLarge` as soon as a limit is exceeded."""

    values: int = 0
    characters: int = 0

    def add(self, values: int, characters: int, depth: int) -> None:
        self.values += values
        self.characters += characters
        if depth > MAX_DEPTH:
            raise _too_deep()
        for count, limit, unit in (
            (self.values, MAX_VALUES, "keys and values"),
            (self.characters, MAX_CHARACTERS, "characters"),
        ):
            if count > limit:
                raise TooLarge(
                    f"it is larger than the limit of {limit:,} {unit}",
                    "Make it smaller. Whatever a YAML alias or merge key repeats is counted each time",
                )


def _too_deep() -> TooLarge:
    return TooLarge(
        f"its lists and mappings are nested deeper than the limit of {MAX_DEPTH} levels",
        "Use fewer levels, and check that no alias refers to the value that contains it",
    )


def load(text: str) -> Any:
    """Parse the text. Raises `Invalid`, whose message never quotes the text, because it may hold secrets."""
    try:
        check_text(text)
        return yaml.load(text.encode(), _loader())
    except Invalid:
        raise
    except Exception as error:  # a wrong value after a tag such as !!bool raises a KeyError or an AttributeError
        position = getattr(error, "problem_mark", None)
        place = f" at line {position.line + 1}, column {position.column + 1}" if position else ""
        unseen = _unseen_cause(text, position.line) if position else ""
        raise Invalid(f"its text is neither YAML nor JSON{place}{unseen}", "Correct it there") from None


def _unseen_cause(text: str, failed_line: int) -> str:
    """Name a character that looks like a space. YAML may notice it only on the next line."""
    for number, line in enumerate(text.split("\n")[: failed_line + 1], 1):
        if number >= failed_line and "\xa0" in line:
            return f". Line {number} has a no-break space, which YAML does not read as a space"
        if number > failed_line and line.lstrip(" ").startswith("\t"):
            return ". That line is indented with a tab, where YAML needs spaces"
    return ""


def check_text(text: str) -> None:
    """Apply the limits to text that another parser will read. A syntax error is raised as PyYAML's own error."""
    _Size().add(0, len(text), 0)
    try:
        _check_events(text.encode())
    except yaml.MarkedYAMLError as error:
        # The scanner reads ahead, so it can reach its own, higher limit before it gives us the first level.
        if "nesting depth" in str(error.problem):
            raise _too_deep() from None
        raise


def check_size(data: Any) -> None:
    """Apply the same limits to data that another parser has read, in which aliases are shared objects."""
    size = _Size()

    def visit(value: Any, depth: int) -> None:
        is_container = isinstance(value, Mapping | list | tuple)
        size.add(1, len(value) if isinstance(value, str | bytes) else 0, depth + is_container)
        if isinstance(value, Mapping):
            for name, item in value.items():
                visit(name, depth + 1)
                visit(item, depth + 1)
        elif is_container:
            for item in value:
                visit(item, depth + 1)

    visit(data, 0)


@dataclass
class _OpenCollection:
    """A list or mapping whose end the parser has not reached yet."""

    anchor: str | None
    size_before: tuple[int, int]
    levels: int = 1


def _check_events(encoded: bytes) -> None:
    """Add up the expanded size from the parser's events, before anything is built or any recursion starts."""
    size = _Size()
    anchors: dict[str | None, tuple[int, int, int]] = {}  # the values, characters and levels that each stands for
    stack: list[_OpenCollection] = []
    for event in yaml.parse(encoded, _loader()):
        levels = 0
        if isinstance(event, yaml.CollectionStartEvent):
            stack.append(_OpenCollection(event.anchor, (size.values, size.characters)))
            size.add(1, 0, len(stack))
        elif isinstance(event, yaml.CollectionEndEvent):
            closed = stack.pop()
            levels = closed.levels
            values_before, characters_before = closed.size_before
            anchors[closed.anchor] = (size.values - values_before, size.characters - characters_before, levels)
        elif isinstance(event, yaml.ScalarEvent):
            anchors[event.anchor] = (1, len(event.value), 0)
            size.add(1, len(event.value), len(stack))
        elif isinstance(event, yaml.AliasEvent):
            if any(collection.anchor == event.anchor for collection in stack):
                raise TooLarge("a YAML alias in it refers to the value that contains it", "Remove that alias")
            values, characters, levels = anchors.get(event.anchor, (0, 0, 0))  # loading refuses an unknown anchor
            size.add(values, characters, len(stack) + levels)
        if stack and levels:
            stack[-1].levels = max(stack[-1].levels, levels + 1)


@cache
def _loader() -> Any:
    loader: Any = type("Loader", (getattr(yaml, "CSafeLoader", yaml.SafeLoader),), {})
    loader.add_constructor("!unsafe", _without_tag)
    loader.add_constructor("tag:yaml.org,2002:int", _integer)
    loader.add_constructor("tag:yaml.org,2002:float", _float)
    return loader


def _without_tag(loader: Any, node: Any) -> Any:
    """Read a value as if it had no `!unsafe` tag. The tag changes nothing, since this text is never a template."""
    if isinstance(node, yaml.MappingNode):
        return loader.construct_mapping(node, deep=True)
    if isinstance(node, yaml.SequenceNode):
        return loader.construct_sequence(node, deep=True)
    return loader.construct_scalar(node)


def _integer(loader: Any, node: Any) -> Any:
    if len(node.value) > _LONGEST_NUMBER:
        return loader.construct_scalar(node)
    number = loader.construct_yaml_int(node)
    if str(number) == node.value.removeprefix("+"):
        return number
    respelled = RespelledInt(number)
    respelled.written = node.value
    return respelled


def _float(loader: Any, node: Any) -> Any:
    return loader.construct_scalar(node) if len(node.value) > _LONGEST_NUMBER else loader.construct_yaml_float(node)
