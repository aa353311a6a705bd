"""Readies the `slipway_` variables for the modules, with what only the controller has: YAML and its own folders."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

import yaml

from ..module_utils.inputs.cluster_file import PREFIX, ClusterFile
from ..module_utils.inputs.connection import Credentials
from ..module_utils.inputs.values import is_empty

_STRUCTURED = {PREFIX + spec.name for spec in fields(ClusterFile) if spec.metadata.keys() & {"section", "sections"}}
_PATHS = (
    "user_data_file",
    "public_key",
    "ca_cert",
    *(PREFIX + name for name in ("kubeconfig", "join_tasks", "leave_tasks")),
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
    if isinstance(value, str) and (name in _STRUCTURED or (name == f"{PREFIX}keep" and value.lstrip().startswith("["))):
        with suppress(yaml.YAMLError):
            return yaml.safe_load(str(value))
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
