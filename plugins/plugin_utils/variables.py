"""Prepares the `slipway_` variables for the modules: collects them, parses YAML text and makes paths absolute."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import fields
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleTemplateError

from ..module_utils.installation import kubernetes_paths
from ..module_utils.model.errors import CloudError
from ..module_utils.options import bounded_yaml
from ..module_utils.options.cluster_file import PREFIX, ClusterFile
from ..module_utils.options.connection import Credentials
from ..module_utils.options.kubernetes import KEY as KUBERNETES
from ..module_utils.options.roll_step import SHIPPED_LEAVE_TASKS
from ..module_utils.options.values import Invalid, is_empty, provider

# The lookup uses these three itself, so they are not keys of a cluster file, and a pasted file cannot set them.
APPROVED_ARTIFACT = f"{PREFIX}approved_artifact"
THROWAWAY = f"{PREFIX}throwaway"
INVENTORY_DIR = f"{PREFIX}inventory_dir"

PATHS_TO_READ = (
    "user_data_file",
    "public_key",
    "private_key_file",
    "ca_cert",
    "certificate",
    "private_key",
    *(PREFIX + name for name in ("kubeconfig", "join_tasks", "leave_tasks", "approved_plan")),
)
_USERS_OWN_KEYS = ("labels",)  # the keys inside these are never paths, whatever their names
_SAVE_PLAN, _BACKUP_FILE, _BACKUP_PASSWORD = f"{PREFIX}save_plan", f"{PREFIX}backup_file", f"{PREFIX}backup_password"
PATHS_TO_WRITE = (f"{PREFIX}inventory_file", f"{PREFIX}audit_file", _SAVE_PLAN, _BACKUP_FILE)

_KNOWN = {PREFIX + spec.name for spec in fields(ClusterFile)}
_KNOWN |= {f"{PREFIX}cluster_file", APPROVED_ARTIFACT, THROWAWAY, INVENTORY_DIR}
_STRUCTURED = {PREFIX + spec.name for spec in fields(ClusterFile) if spec.metadata.keys() & {"section", "sections"}}


def collected(untemplated: Mapping[str, Any], evaluate: Callable[[str], Any]) -> dict[str, Any]:
    """Return the evaluated `slipway_` variables.

    An unknown variable is included so that cluster_plan can refuse it by name. Its value is not read, because it may
    be empty or secret.
    """
    found = dict.fromkeys(filter(_is_meant_for_us, map(str, untemplated)), "(unread)")
    for name in [name for name in found if name in _KNOWN]:
        with reported_as(name):
            bounded_yaml.check_size(untemplated[name])  # first, because evaluating copies whatever an alias repeats
            found[name] = _evaluated(name, evaluate)
            bounded_yaml.check_size(found[name])
    return found


def _evaluated(name: str, evaluate: Callable[[str], Any]) -> Any:
    try:
        return evaluate(name)
    except AnsibleTemplateError:
        if name != _BACKUP_PASSWORD:
            raise
    # Ansible's own error would print the line of the file that has the password.
    remedy = "If it names a variable, define that. If the password itself has {{, {% or {#, write !unsafe before it"
    raise Invalid("Ansible reads it as a template, and cannot evaluate it", remedy)


@contextmanager
def reported_as(name: str) -> Iterator[None]:
    """Turn an invalid value into an error about the variable of that name."""
    try:
        yield
    except Invalid as error:
        raise CloudError(name, error.cause, error.remedy) from None


def _is_meant_for_us(name: str) -> bool:
    """Return whether the name has the prefix `slipway_`, or is a known name with a misspelt prefix."""
    word = re.sub(r"[\W_]", "_", name.lower())
    if word.startswith(PREFIX):
        return True
    start = word.partition("_")[0] + "_"
    has_similar_prefix = get_close_matches(start, [PREFIX], cutoff=0.7)
    return bool(has_similar_prefix and get_close_matches(word, _KNOWN, cutoff=0.9))


def search_path(files: Iterable[str], folders: Iterable[str | None]) -> list[Path]:
    """Return the directories in which a relative path is looked for, in order."""
    return [
        Path.cwd(),
        *(Path(file).resolve().parent for file in files),
        *(Path(folder).absolute() for folder in folders if folder),
    ]


def prepared(variables: Mapping[str, Any], folders: Sequence[Path]) -> dict[str, Any]:
    """Return the variables with YAML text parsed and paths made absolute, since a module runs in another directory."""
    changes = partial(_located, folders), partial(_kubernetes_path, folders)
    return {name: with_changed_paths(name, _parsed(name, value), *changes) for name, value in variables.items()}


def connection(file: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options that all modules share. They are not checked here, because cluster_plan checks them."""
    credentials = file.get(f"{PREFIX}credentials")
    known = [spec.name for spec in fields(Credentials)] if isinstance(credentials, Mapping) else []
    options = {name: file.get(PREFIX + name) for name in ("provider", "cluster", "region", "timeout")}
    options |= {name: (credentials or {}).get(name) for name in known}
    return {name: value for name, value in options.items() if not is_empty(value)}


def provider_of(file: Mapping[str, Any]) -> str | None:
    """Return the name of the provider that the modules will use, or None if it is missing or misspelt."""
    given = file.get(f"{PREFIX}provider")
    try:
        return provider(os.environ.get("SLIPWAY_PROVIDER") if is_empty(given) else given)
    except Invalid:
        return None


def _parsed(name: str, value: Any) -> Any:
    if isinstance(value, str) and name in _STRUCTURED:
        with reported_as(name):
            return bounded_yaml.load(value)
    return value


def with_changed_paths(
    key: str, value: Any, change: Callable[[str, Any], Any], change_in_kubernetes: Callable[[str, str], str]
) -> Any:
    """Return a variable's value with its paths changed.

    `change` gets each key and single value that may be a path. `change_in_kubernetes` gets each path of
    slipway_kubernetes, whose other values can have any key.
    """
    if key in _USERS_OWN_KEYS:
        return value
    if key == KUBERNETES:
        return kubernetes_paths.with_paths(value, change_in_kubernetes)
    if isinstance(value, Mapping):
        return {name: with_changed_paths(name, item, change, change_in_kubernetes) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [with_changed_paths(key, item, change, change_in_kubernetes) for item in value]
    return change(key, value)


def _located(folders: Sequence[Path], key: str, value: Any) -> Any:
    """Return the value, as an absolute path if it is a path. A file to read that is not found keeps its path."""
    if key in (_SAVE_PLAN, _BACKUP_FILE) and isinstance(value, str) and not is_empty(value):
        return _path_to_write(value.strip())
    if key == f"{PREFIX}leave_tasks" and str(value).strip() in SHIPPED_LEAVE_TASKS:
        return value  # a file of that name is probably the program itself
    if key in PATHS_TO_READ and isinstance(value, str) and value.strip():
        return _found(value.strip(), folders, Path.is_file) or value
    return value


def _kubernetes_path(folders: Sequence[Path], name: str, path: str) -> str:
    if name == kubernetes_paths.KUBECONFIG_FILE:
        return _path_to_write(path)
    return _found(path, folders, Path.exists) or path  # a chart or a manifest may be a folder


def _path_to_write(path: str) -> str:
    # Not abspath, which drops a final slash: cluster_plan refuses such a path as a folder.
    return os.path.join(os.getcwd(), os.path.expanduser(path))


def _found(path: str, folders: Sequence[Path], fits: Callable[[Path], bool]) -> str:
    for folder in folders:
        with suppress(OSError, ValueError):  # the value may be the file's content, which is too long for a path
            if fits(folder / path):
                return str(folder / path)
    return ""
