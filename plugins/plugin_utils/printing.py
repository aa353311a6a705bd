"""Prints lines as plain text. It uses Display, because every stdout callback quotes what a task returns."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ansible.utils.display import Display

from ..module_utils.engine.progress import printable
from .ansible_internals import colored, stdout_is_json

_COLOR_SETTINGS = {"+ ": "COLOR_DIFF_ADD", "~ ": "COLOR_CHANGED", "- ": "COLOR_DIFF_REMOVE", "! ": "COLOR_WARN"}


def print_if_ad_hoc(result: Mapping[str, Any]) -> None:
    """Print a result's `lines` under the command `ansible`, where no later task can show them."""
    if _is_ad_hoc() and result.get("lines"):
        print_lines([printable(line) for line in result["lines"]])


def is_read_by_a_person() -> bool:
    """Return whether this is the command `ansible`, with no setting that asks for the result as data."""
    writes_files = any(word.startswith(("-t", "--tree")) for word in sys.argv[1:])
    return _is_ad_hoc() and not (stdout_is_json() or writes_files or Display().verbosity)


def _is_ad_hoc() -> bool:
    return Path(sys.argv[0]).name == "ansible"


def print_lines(lines: Sequence[str]) -> None:
    """Print the lines to the screen in colour, and to the log file without colour.

    One call prints the whole text, so that the clusters of a fleet are not mixed.
    """
    Display().display("\n" + "\n".join(map(_with_color, lines)), screen_only=True, stderr=stdout_is_json())
    Display().display("\n".join(lines), log_only=True)


def _with_color(line: str) -> str:
    setting = _COLOR_SETTINGS.get(line[:2])
    return colored(line, setting) if setting else line
