"""Runs kubeadm, kubectl and other programs of the server, and keeps secrets out of what they print."""

from __future__ import annotations

import json
import os
import re
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..files import write_file

ADMIN_CONF = "/etc/kubernetes/admin.conf"
CRI_SOCKET = "unix:///run/containerd/containerd.sock"
_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_TOKEN = re.compile(r"\b[a-z0-9]{6}\.[a-z0-9]{16}\b")


class ServerError(Exception):
    """An error whose text is ready for the user."""


@contextmanager
def reported_by(module: Any) -> Iterator[None]:
    """Turn an error into the failure of this Ansible module."""
    if os.geteuid():
        module.fail_json("This module must run as root. Set become: true on the task.")
    try:
        yield
    except (ServerError, OSError) as error:
        module.fail_json(str(error))


def environment() -> dict[str, str]:
    return {**os.environ, "PATH": _PATH, "LC_ALL": "C"}


def without_secrets(text: str, secrets: Iterable[str] = ()) -> str:
    """Return the text without these secrets, and without anything that has the form of a join token."""
    for secret in filter(None, secrets):
        text = text.replace(secret, "[hidden]")
    return _TOKEN.sub("[hidden]", text)


def output_of(argv: Sequence[str], secrets: Iterable[str] = (), direct: bool = False, stdin: str = "") -> str:
    """Run a program and return what it prints. With `direct`, it uses no HTTP proxy."""
    variables = {**environment(), "no_proxy": "*", "NO_PROXY": "*"} if direct else environment()
    try:
        done = subprocess.run(
            argv, input=stdin, capture_output=True, text=True, errors="replace", env=variables, check=False
        )
    except OSError as error:
        raise ServerError(f"{argv[0]} cannot be run: {error.strerror}.") from None
    if done.returncode:
        last_lines = "\n".join(done.stderr.strip().splitlines()[-3:])
        raise ServerError(f"{argv[0]} failed: {without_secrets(last_lines, secrets)}")
    return done.stdout


def dry_run(folder: object, *phase: str) -> str:
    """Return what a phase of `kubeadm init` prints in a dry run. kubeadm 1.31 writes its files to a subfolder."""
    try:
        return output_of(["env", f"KUBEADM_INIT_DRYRUN_DIR={folder}", "kubeadm", "init", "phase", *phase, "--dry-run"])
    except ServerError as error:
        raise ServerError(str(error).replace("env failed", "kubeadm failed", 1)) from None


def as_documents(documents: Iterable[Mapping[str, Any]]) -> str:
    """Return the text of a kubeadm configuration file. JSON is also YAML."""
    return "".join(f"---\n{json.dumps(document, indent=2, ensure_ascii=False)}\n" for document in documents)


@contextmanager
def configuration_folder(configuration: Sequence[Mapping[str, Any]] | str) -> Iterator[tuple[Path, str]]:
    """Yield a private folder in memory, and the option that gives kubeadm these documents, or this text.

    That keeps the secrets in them off the command line and off the disk.
    """
    with TemporaryDirectory(dir="/run", prefix="slipway-") as name:
        text = configuration if isinstance(configuration, str) else as_documents(configuration)
        write_file(Path(name, "configuration"), text)
        yield Path(name), f"--config={name}/configuration"
