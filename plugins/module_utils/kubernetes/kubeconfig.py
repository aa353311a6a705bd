"""Reads a kubeconfig as kubectl does, and picks one context from it.

No error quotes the option's value or a parser's message. A value that looks like a path may be damaged content, which
holds secrets.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from ..engine.http_client import Json
from ..model.errors import CloudError, suggest
from ..options import bounded_yaml
from ..options.values import Invalid
from .parse import objects_at, text_at, value_at

_Data: TypeAlias = Mapping[str, Any]
Kubeconfig: TypeAlias = "str | _Data"  # one or more paths, or the content as text or as data

_CONTEXT_OPTION = "kube_context (slipway_kube_context in a playbook)"
_FILE_KEYS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")


@dataclass(frozen=True)
class Context:
    """A context's `cluster` and `user` sections. The paths in them are absolute."""

    cluster: Json = field(repr=False)
    user: Json = field(repr=False)


@dataclass(frozen=True)
class _Document:
    content: Json = field(repr=False)
    folder: str  # where its relative paths start


def unusable(cause: str, remedy: str) -> CloudError:
    """Return the error for a kubeconfig that cannot be used."""
    return CloudError("kubeconfig", f"it cannot be used, because {cause}", remedy)


def read_context(kubeconfig: Kubeconfig, name: str | None, warn: Callable[[str], None]) -> Context:
    """Return the context with this name, or the current one. Of several files, the first that has an entry wins."""
    try:
        documents = _documents(kubeconfig, warn)
    except Invalid as error:
        raise CloudError("kubeconfig", f"it cannot be used: {error.cause}", error.remedy) from None
    contexts, clusters, users = (_entries(documents, kind) for kind in ("context", "cluster", "user"))
    if not contexts:
        raise unusable("it has no contexts", "Give the whole kubeconfig")
    if name and name not in contexts:
        raise CloudError(_CONTEXT_OPTION, f"the kubeconfig has no context {name!r}", suggest(name, contexts))
    name = name or next(filter(None, (text_at(document.content, "current-context") for document in documents)), "")
    if name not in contexts:
        cause = f"its current-context {name!r} does not exist" if name else "it has no current-context"
        raise unusable(cause, f"Set {_CONTEXT_OPTION}. {suggest(name, contexts)}")
    cluster, user = text_at(contexts[name], "cluster"), text_at(contexts[name], "user")
    if cluster not in clusters or (user and user not in users):
        missing = "user" if cluster in clusters else "cluster"
        raise unusable(f"the {missing} of its context {name!r} is not in it", "Give the whole kubeconfig")
    return Context(clusters[cluster], users.get(user, {}))


def _documents(kubeconfig: Kubeconfig, warn: Callable[[str], None]) -> list[_Document]:
    if not isinstance(kubeconfig, str):
        bounded_yaml.check_size(kubeconfig)
        return [_Document(json.loads(json.dumps(kubeconfig, default=str)), os.getcwd())]
    text = kubeconfig.strip()
    if "\n" in text or text.startswith("{"):
        return [_Document(_parse(kubeconfig), os.getcwd())]
    names = [text] if os.path.isfile(os.path.expanduser(text)) else [name for name in text.split(":") if name]
    paths = [os.path.abspath(os.path.expanduser(name)) for name in names]
    if not any(map(os.path.isfile, paths)):
        raise CloudError("kubeconfig", "it is neither an existing file nor a kubeconfig's content", "Check the path")
    documents = []
    for number, path in enumerate(paths, 1):
        if os.path.isfile(path):
            documents.append(_Document(_parse(_read(path)), os.path.dirname(path)))
        else:
            warn(f"Path {number} of the {len(paths)} paths in kubeconfig is not an existing file, so it is left out.")
    return documents


def _read(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError as error:
        raise unusable(f"{path} cannot be read ({error.strerror})", "Check the file's permissions") from None


def _parse(text: str) -> Json:
    content = bounded_yaml.load(text)
    if not isinstance(content, dict | None):
        raise unusable("it is not a mapping with clusters, users and contexts", "Copy it again")
    return content or {}


def _entries(documents: list[_Document], kind: str) -> dict[str, Json]:
    """Return the contexts, clusters or users of all documents, by name."""
    found: dict[str, Json] = {}
    for document in documents:
        own: dict[str, Json] = {}
        for entry in objects_at(document.content, f"{kind}s"):
            name, section = text_at(entry, "name"), value_at(entry, kind)
            if name in own:
                raise unusable(f"two of its {kind}s have the name {name!r}", "Remove or rename one of them")
            own[name] = _with_absolute_paths(section, document.folder) if isinstance(section, dict) else {}
        own.pop("", None)
        found = own | found
    return found


def _with_absolute_paths(section: Json, folder: str) -> Json:
    section = {key: value for key, value in section.items() if value not in (None, "")}
    section |= {key: os.path.join(folder, str(section[key])) for key in _FILE_KEYS if key in section}
    if os.sep in (command := text_at(section, "exec", "command")):  # a bare name is looked up in PATH
        section["exec"] = {**section["exec"], "command": os.path.join(folder, command)}
    return section


def check_files(context: Context) -> None:
    """Raise an error if a certificate, key or token file that the context needs cannot be read."""
    for section in (context.cluster, context.user):
        for key in _FILE_KEYS:
            if key in section and f"{key}-data" not in section and not os.access(section[key], os.R_OK):
                raise unusable(f"the file that its {key} names cannot be read", "Check that path and its permissions")
