"""What one survey, or one command line, gives to a run: a pasted cluster file, and a list of confirmations."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import yaml
from ansible.errors import AnsibleLookupError

from ..module_utils.inputs import values
from ..module_utils.inputs.cluster_file import PREFIX

PASTED = f"{PREFIX}cluster_file"
CONFIRM = f"{PREFIX}confirm"


class _Loader(yaml.SafeLoader):
    """Pasted text is never a template, so `!unsafe` has nothing left to say."""


def _untagged(loader: _Loader, node: Any) -> Any:
    if isinstance(node, yaml.MappingNode):
        return loader.construct_mapping(node, deep=True)
    if isinstance(node, yaml.SequenceNode):
        return loader.construct_sequence(node, deep=True)
    return loader.construct_scalar(node)


_Loader.add_constructor("!unsafe", _untagged)


def resolved(variables: Mapping[str, Any]) -> dict[str, Any]:
    """A variable comes before the pasted file's key, unless it is a question that was left blank."""
    file = _pasted(variables.get(PASTED))
    for name, value in variables.items():
        is_blank = isinstance(value, str) and not value.strip()
        if name != PASTED and not (is_blank and name in file):
            file[name] = value
    if not values.is_empty(file.get(CONFIRM)):
        file[CONFIRM] = _own_confirmation(file[CONFIRM], str(file.get(f"{PREFIX}cluster")).strip())
    return file


def _pasted(given: Any) -> dict[str, Any]:
    """It may hold secrets, so no message quotes it."""
    if isinstance(given, str):
        try:
            given = yaml.load(str(given), _Loader)
        except (yaml.YAMLError, ValueError) as error:
            mark = getattr(error, "problem_mark", None)
            given = f"it cannot be read as YAML{f' at line {mark.line + 1}' if mark else ''}"
        else:
            given = given if given is None or isinstance(given, Mapping) else "it has no keys"
    if given is not None and not isinstance(given, Mapping):
        cause = given if isinstance(given, str) else "it has no keys"
        raise AnsibleLookupError(f"{PASTED}: {cause}. Paste the content of a cluster file, without !vault values.")
    return {str(name): value for name, value in (given or {}).items()}


def _own_confirmation(given: Any, cluster: str) -> Any:
    """Out of a list of names, this cluster's. Anything else is left for teardown to refuse."""
    try:
        names = values.list_of(values.text)(given)
    except values.Invalid:
        return given
    return cluster if cluster in names else ", ".join(names)
