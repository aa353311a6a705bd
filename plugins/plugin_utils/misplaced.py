"""Finds values that were meant for a key of the cluster file, but did not arrive in it."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from ..module_utils.model.errors import CloudError
from ..module_utils.options.cluster_file import PREFIX
from ..module_utils.options.values import is_empty
from .variables import provider_of

_API, _APPROVED_PLAN, _KEEP = (PREFIX + name for name in ("api", "approved_plan", "keep"))
# Ansible splits `-e "a=1, 2"` at the space, and puts the words that have no `=` into this variable.
_CUT_OFF = "_raw_params"
_KUBERNETES = f"{PREFIX}kubernetes"
# Keys whose names are unlikely to be the user's own variables, by the section that they belong in.
_NESTED_KEYS = {
    _KUBERNETES: ("pod_network", "pod_cidr", "service_cidr", "mirror", "cloud_controller", "addons"),
    f"{PREFIX}ssh": ("private_key_file",),
}
_FILE_NAME = re.compile(r"[\w./~-]{1,200}\.(ya?ml|json)", re.ASCII)


def forgotten_file(file: object, all_variables: Mapping[str, Any]) -> str:
    """Return a question to add to an error, if the cluster file is missing or was given as `-e FILE`. Else return "".

    A word that does not look like a file's name is never repeated, because it may be a part of a secret.
    """
    word = all_variables.get(_CUT_OFF)
    if isinstance(word, str) and _FILE_NAME.fullmatch(word):
        return f"Did you forget the @ in -e @{word}?"
    has_cluster = isinstance(file, Mapping) and f"{PREFIX}cluster" in file
    if word and not has_cluster:
        return "Did you forget the @ in -e @cluster.yml?"
    # An audit needs only a provider, which can also come from the environment.
    if not isinstance(file, Mapping) or has_cluster or f"{PREFIX}provider" in file or provider_of(file):
        return ""
    return "Did you forget the cluster file? Give it with -e @cluster.yml."


def checked(file: Mapping[str, Any], all_variables: Collection[str], warnings: list[str]) -> dict[str, Any]:
    """Return the file, and warn about each variable that was probably meant as one of its keys.

    An example is `allowed_cidrs` with the wrong indentation. It is not an error, since it may be the user's own
    variable. But the key that was probably meant is set to empty, and an empty key allows no dangerous change.
    """
    file = dict(file)
    if _CUT_OFF in all_variables and isinstance(file.get(_KEEP), str):
        cause = "a part of an -e option was lost, because Ansible splits its value at spaces"
        raise CloudError(_KEEP, cause, f"Write the entries with commas and no spaces, such as -e {_KEEP}=one,two")
    api = file.get(_API) or {}
    if "allowed_cidrs" in all_variables and isinstance(api, Mapping) and "allowed_cidrs" not in api:
        warnings.append(f"The variable allowed_cidrs is not inside {_API}, so it is ignored. Check its indentation.")
        file[_API] = {**api, "allowed_cidrs": ""}
    warnings += _outside_their_section(file, all_variables)
    if "approved_plan" in all_variables and _APPROVED_PLAN not in file:
        warnings.append(f"The variable approved_plan is ignored. Name it {_APPROVED_PLAN}.")
        file[_APPROVED_PLAN] = ""
    if "keep" in all_variables and is_empty(file.get(_KEEP)):
        warnings.append(f"The variable keep is ignored. A teardown keeps only what {_KEEP} lists.")
    return file


def _outside_their_section(file: Mapping[str, Any], all_variables: Collection[str]) -> Iterator[str]:
    if "kubernetes" in all_variables and _KUBERNETES not in file:
        yield f"The variable kubernetes is ignored. To install Kubernetes, name it {_KUBERNETES}."
    for outer, names in _NESTED_KEYS.items():
        section = file.get(outer)
        for name in names if isinstance(section, Mapping) else ():
            if name in all_variables and name not in (section or ()):
                yield f"The variable {name} is not inside {outer}, so it is ignored. Check its indentation."
