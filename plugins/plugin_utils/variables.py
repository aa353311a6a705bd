"""Readies the `slipway_` variables for the modules, with what only the controller has: YAML and its own folders."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml

from ..module_utils.core.errors import CloudError
from ..module_utils.inputs.cluster_file import PREFIX, ClusterFile
from ..module_utils.inputs.connection import Credentials
from ..module_utils.inputs.values import is_empty

_KNOWN = {PREFIX + spec.name for spec in fields(ClusterFile)} | {f"{PREFIX}cluster_file"}
_STRUCTURED = {PREFIX + spec.name for spec in fields(ClusterFile) if spec.metadata.keys() & {"section", "sections"}}
_PATHS = (
    "user_data_file",
    "public_key",
    "ca_cert",
    *(PREFIX + name for name in ("kubeconfig", "join_tasks", "leave_tasks")),
)


def collected(names: Iterable[str], evaluate: Callable[[str], Any]) -> dict[str, Any]:
    """An unknown variable is there to be refused by name, so its value, which may be empty or secret, is left out."""
    return {name: evaluate(name) if name in _KNOWN else "(unread)" for name in names if _is_meant_for_us(name)}


def _is_meant_for_us(name: str) -> bool:
    """The prefix can be misspelt too."""
    word = re.sub(r"[\W_]", "_", name.lower())
    start = word.partition("_")[0] + "_"
    return word.startswith(PREFIX) or bool(
        get_close_matches(start, [PREFIX], cutoff=0.7) and get_close_matches(word, _KNOWN, cutoff=0.9)
    )


def search_path(files: Iterable[str], folders: Iterable[str | None]) -> list[Path]:
    return [Path.cwd(), *(Path(file).resolve().parent for file in files), *(Path(one) for one in folders if one)]


def prepared(variables: Mapping[str, Any], folders: Sequence[Path]) -> dict[str, Any]:
    """A module runs in another directory, so paths are made absolute."""
    return {name: _located(name, _parsed(name, value), folders) for name, value in variables.items()}


def connection(file: Mapping[str, Any]) -> dict[str, Any]:
    """Whatever is wrong with these is left for cluster_plan to explain."""
    credentials = file.get(f"{PREFIX}credentials")
    known = [spec.name for spec in fields(Credentials)] if isinstance(credentials, Mapping) else []
    options = {name: file.get(PREFIX + name) for name in ("provider", "cluster", "region", "timeout")}
    options |= {name: (credentials or {}).get(name) for name in known}
    return {name: value for name, value in options.items() if not is_empty(value)}


def _parsed(name: str, value: Any) -> Any:
    if isinstance(value, str) and name in _STRUCTURED:
        try:
            return yaml.safe_load(str(value))
        except (yaml.YAMLError, ValueError) as error:
            # The parser's own message quotes the text, which may hold secrets.
            mark = getattr(error, "problem_mark", None)
            place = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
            raise CloudError(name, f"its text is neither YAML nor JSON{place}", "Correct it there") from None
    return value


def _located(key: str, value: Any, folders: Sequence[Path]) -> Any:
    if isinstance(value, Mapping):
        return {name: _located(name, item, folders) for name, item in value.items()}
    if isinstance(value, list):
        return [_located(key, item, folders) for item in value]
    if key in _PATHS and isinstance(value, str) and value.strip():
        for folder in folders:
            with suppress(OSError, ValueError):  # it may be the content, too long for a name
                if (folder / value.strip()).is_file():
                    return str(folder / value.strip())
    return value
