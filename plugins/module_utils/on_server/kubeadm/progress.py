"""Records on the server how far kubeadm has come, and has the lock that is held while it runs."""

from __future__ import annotations

import fcntl
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .programs import ServerError

OWN_FOLDER = Path("/etc/slipway")
PROGRESS_FILE = OWN_FOLDER / "kubeadm-progress.json"
LOCK_FILE = Path("/run/slipway-kubeadm.lock")
LOG_FILE = Path("/var/log/slipway-kubeadm.log")

KUBERNETES_FOLDER = Path("/etc/kubernetes")
CA_FILE = KUBERNETES_FOLDER / "pki/ca.crt"
KUBELET_CONF = KUBERNETES_FOLDER / "kubelet.conf"
ENCRYPTION_FILE = KUBERNETES_FOLDER / "encryption/config.yaml"
KUBELET_FOLDER = Path("/var/lib/kubelet")
ETCD_FOLDER = "/var/lib/etcd"
# kubeadm writes one of these first, as soon as its preflight checks have passed.
_FIRST_FILES = (CA_FILE, KUBELET_CONF, KUBERNETES_FOLDER / "bootstrap-kubelet.conf", KUBERNETES_FOLDER / "admin.conf")
_LOCK_SECONDS = 1800


def read_progress() -> dict[str, Any]:
    """Return the command that was begun here, and whether it finished. The result is empty if none was begun."""
    try:
        found: dict[str, Any] = json.loads(PROGRESS_FILE.read_text())
    except FileNotFoundError:
        return {}
    except ValueError:
        raise ServerError(f"{PROGRESS_FILE} is damaged. Restore the file, or replace the server.") from None
    return found


def write_progress(progress: dict[str, Any]) -> None:
    write_file(PROGRESS_FILE, json.dumps(progress, indent=2) + "\n")


def node_state(progress: dict[str, Any]) -> str:
    """Return none, unfinished_init, unfinished_join or member."""
    if progress and not progress["finished"]:
        return f"unfinished_{progress['command']}" if first_kubeadm_file() else "none"
    return "member" if KUBELET_CONF.exists() else "none"


def first_kubeadm_file() -> str | None:
    return next((str(path) for path in _FIRST_FILES if path.exists()), None)


def has_etcd_data(folder: str) -> bool:
    """The folder itself proves nothing, because a new volume has lost+found in it."""
    return Path(folder, "member").exists()


def write_file(path: Path, text: str) -> None:
    """Write a file that only root can read. After a loss of power it has either the old or the new text."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.new")
    with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    temporary.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


@contextmanager
def locked() -> Iterator[int]:
    """Wait for the lock and yield its file descriptor. A process that inherits the descriptor keeps the lock."""
    descriptor = os.open(LOCK_FILE, os.O_RDONLY | os.O_CREAT, 0o600)
    try:
        deadline = time.monotonic() + _LOCK_SECONDS
        while not _try_lock(descriptor):
            if time.monotonic() > deadline:
                raise ServerError(
                    f"kubeadm from an earlier run has not ended after {_LOCK_SECONDS // 60} minutes. "
                    f"Read {LOG_FILE} on the server, end that process, and run the playbook again."
                )
            time.sleep(0.5)
        yield descriptor
    finally:
        os.close(descriptor)


def wait_for_earlier_run() -> None:
    """Wait until no kubeadm of an earlier run is at work. This writes nothing."""
    if LOCK_FILE.exists():
        with locked():
            pass


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
