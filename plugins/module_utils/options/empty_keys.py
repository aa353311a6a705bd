"""Finds the keys that are present but empty, which is what an unset variable produces.

All other code reads such a key as if it were left out. Only the check for dangerous changes treats the two differently.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from .cluster_file import PREFIX
from .sections import item_name

ITEM = "[]"  # added to the path of a list in which some, but not all, items are empty
_BLANK = re.compile(r"""[\s\ufeff,"'\[\]-]*""")  # also what is left of a list that was written as text
_MAX_DEPTH = 4  # as deep as groups[name].rules[0].cidrs
# A mapping under one of these keys is read as a list with one item.
_LISTS = ("groups", "volumes", "rules", "listeners", "addons", "load_balancers", "floating_ips")
# The content of these keys has its own format, so it is not searched.
_OPAQUE = (
    *("kubeconfig", "approved_plan", "cluster_file", "user_data", "labels", "manifest"),
    *("kubeadm", "kubelet", "kube_proxy", "containerd", "values", "pod_network_values", "csi_values"),
)
# A job sets these to null to ignore the value that its inventory or its credential gives.
_NULL_MEANS_NONE = ("kubeconfig", "approved_plan")


@dataclass(frozen=True)
class EmptyKey:
    path: str  # such as groups[workers].count. It is the same for the cluster file and for a module's options
    label: str  # as the user wrote it

    def covers(self, path: str) -> bool:
        """Return whether the key at `path` is this key, or is inside it."""
        return path == self.path or path.startswith((f"{self.path}.", f"{self.path}["))


def in_cluster_file(variables: Mapping[str, Any]) -> list[EmptyKey]:
    """Return the empty keys of a cluster file."""
    keys = {str(name).removeprefix(PREFIX): value for name, value in variables.items()}
    keys = {name: value for name, value in keys.items() if not (value is None and name in _NULL_MEANS_NONE)}
    return [EmptyKey(path, PREFIX + path) for path in _paths(keys, "", only_text=False)]


def in_options(options: Mapping[str, Any]) -> list[EmptyKey]:
    """Return the options of a module that are blank text. Null and [] are deliberate values for a module."""
    return [EmptyKey(path, path) for path in _paths(options, "", only_text=True)]


def _paths(section: Mapping[str, Any], prefix: str, only_text: bool, depth: int = 1) -> Iterator[str]:
    for name, value in section.items():
        path = f"{prefix}{name}"
        if _is_empty(value, only_text):
            yield path
        elif name in _OPAQUE or depth == _MAX_DEPTH:
            continue
        elif isinstance(value, Mapping) and name not in _LISTS:
            yield from _paths(value, f"{path}.", only_text, depth + 1)
        else:
            yield from _paths_in_list(_items(value), path, only_text, depth)


def _paths_in_list(items: list[Any], path: str, only_text: bool, depth: int) -> Iterator[str]:
    if any(_is_empty(item, only_text) for item in items):
        yield path + ITEM
    for position, item in enumerate(items):
        if isinstance(item, Mapping):
            yield from _paths(item, f"{path}[{item_name(item, position)}].", only_text, depth + 1)


def _items(value: Any) -> list[Any]:
    """Return the items of a list. It may also be written as one value, or as text with commas."""
    if isinstance(value, str):
        return re.split(r"[,\n]", value.strip().removeprefix("[").removesuffix("]"))
    return list(value) if isinstance(value, list | tuple) else [value]


def _is_empty(value: Any, only_text: bool) -> bool:
    if value is None or value in ([], (), {}):
        return not only_text
    if isinstance(value, Mapping):
        return False
    return all(item is None or (isinstance(item, str) and _BLANK.fullmatch(item)) for item in _items(value))
