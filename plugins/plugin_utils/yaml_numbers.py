"""Finds the numbers that YAML read differently from how they were written, such as 0443, 20:21 and a quoted "007"."""

from __future__ import annotations

import datetime
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from ..module_utils.options import bounded_yaml
from ..module_utils.options.bounded_yaml import RespelledInt
from ..module_utils.options.cluster_file import PREFIX
from ..module_utils.options.values import Invalid
from . import ansible_internals

_SCALAR = re.compile(r"""(?:&\S+\s+)?(?:!unsafe\s+)?(?P<quote>['"]?)(?P<written>[\w.+-]+(?::[\w.]+)*)(?P=quote)""")
_SECRET_SECTIONS = tuple(PREFIX + name for name in ("credentials", "kubeconfig", "kubernetes", "backup_password"))


class Sources:
    """Reads the original text of a number. Ansible records the file, line and column that each number came from."""

    def __init__(self, loader: Any, extra_vars: Sequence[str]) -> None:
        self._loader = loader
        self._inline = [given.splitlines() for given in extra_vars if given.startswith("{")]
        self._files: dict[str, list[str]] = {}

    def as_written(self, value: Any) -> Any:
        """Return the data with each quoted number as text, and each unusually written number as a RespelledInt.

        AWX writes every text of its extra variables as `!unsafe '007'`, and Ansible then ignores the quotes.
        """
        if isinstance(value, Mapping):
            return {name: self.as_written(item) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.as_written(item) for item in value]
        if isinstance(value, bool) or not isinstance(value, int | float | datetime.date):
            return value
        for rest_of_line in self._text_at_origin(value):
            found = _SCALAR.match(rest_of_line)
            if not found:
                continue
            with suppress(Invalid):
                number = bounded_yaml.load(found["written"])
                if number == value:  # the position may be inexact, so the text there must give the same value
                    return found["written"] if found["quote"] else number
        return value

    def _text_at_origin(self, value: Any) -> list[str]:
        """Return the rest of the line at which the value begins, for each source that it may have come from."""
        position = ansible_internals.position_of(value)
        if position is None:
            return []
        sources = [self._lines(position.path)] if position.path else self._inline
        return [lines[position.line - 1][position.column - 1 :] for lines in sources if position.line <= len(lines)]

    def _lines(self, path: str) -> list[str]:
        if path not in self._files:
            text = ansible_internals.file_text(self._loader, path)
            self._files[path] = text.removeprefix("\ufeff").splitlines()
        return self._files[path]


def with_plain_numbers(value: Any, warnings: list[str], where: str = "") -> Any:
    """Return the data with an ordinary int in place of each RespelledInt, and add a warning for each."""
    if isinstance(value, Mapping):
        plain = {}
        for name, item in value.items():
            plain_name = int(name) if isinstance(name, RespelledInt) else name
            plain[plain_name] = with_plain_numbers(item, warnings, f"{where}.{name}" if where else str(name))
        return plain
    if isinstance(value, list | tuple):
        return [with_plain_numbers(item, warnings, f"{where}[{_name(item, at)}]") for at, item in enumerate(value)]
    if isinstance(value, RespelledInt):
        warnings.append(_warning(value, where))
        return int(value)
    return value


def _name(item: Any, position: int) -> str:
    name = item.get("name") if isinstance(item, Mapping) else None
    return name if isinstance(name, str) and re.fullmatch(r"[\w-]{1,30}", name) else str(position)


def _warning(number: RespelledInt, where: str) -> str:
    if where.startswith(_SECRET_SECTIONS):
        return f"{where.partition('.')[0]}: YAML reads one of its values as a number and changes its digits. Quote it."
    if ":" in number.written:
        cause, remedy = ", because a colon makes it a number in base 60", "Write a range of ports with a dash"
    elif re.fullmatch(r"[+-]?0[0-7_]+", number.written):
        cause, remedy = ", because a leading zero makes it an octal number", "Remove the leading zero"
    else:
        cause, remedy = "", "Write a number with decimal digits only"
    return f"{where}: YAML reads {number.written} as {int(number)}{cause}. {remedy}, or quote it if it is text."
