"""Records on the server how far kubeadm has come, and has the lock that is held while it runs."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..files import read_json, write_json
from ..waiting import wait_for_lock
from .programs import ServerError

OWN_FOLDER = Path("/etc/slipway")
PROGRESS_FILE = OWN_FOLDER / "kubeadm-progress.json"
KEPT_CONFIGURATION = OWN_FOLDER / "kubeadm.yaml"  # for people to read; it has no token
HOST_CHECKSUM = OWN_FOLDER / "host.sha256"  # the role kubernetes_host writes it
CONTAINERD_CONFIG = Path("/etc/containerd/config.toml")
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
        return read_json(PROGRESS_FILE) or {}
    except ValueError:
        raise ServerError(f"{PROGRESS_FILE} is damaged. Restore the file, or replace the server.") from None


def write_progress(progress: dict[str, Any]) -> None:
    write_json(PROGRESS_FILE, progress)


def node_state(progress: dict[str, Any]) -> str:
    """Return none, unfinished_init, unfinished_join, member or left."""
    if progress.get("left"):
        return "left"
    if progress and not progress["finished"]:
        return f"unfinished_{progress['command']}" if first_kubeadm_file() else "none"
    return "member" if KUBELET_CONF.exists() else "none"


def first_kubeadm_file() -> str | None:
    return next((str(path) for path in _FIRST_FILES if path.exists()), None)


def has_etcd_data(folder: str) -> bool:
    """The folder itself proves nothing, because a new volume has lost+found in it."""
    return Path(folder, "member").exists()


@contextmanager
def locked() -> Iterator[int]:
    """Wait for the lock and yield its file descriptor. A process that inherits the descriptor keeps the lock."""
    descriptor = os.open(LOCK_FILE, os.O_RDONLY | os.O_CREAT, 0o600)
    try:
        if not wait_for_lock(descriptor, _LOCK_SECONDS):
            raise ServerError(
                f"kubeadm from an earlier run has not ended after {_LOCK_SECONDS // 60} minutes. "
                f"Read {LOG_FILE} on the server, end that process, and run the playbook again."
            )
        yield descriptor
    finally:
        os.close(descriptor)


def wait_for_earlier_run() -> bool:
    """Wait until no kubeadm of an earlier run is at work, and return whether one was. This writes nothing."""
    if not LOCK_FILE.exists():
        return False
    with LOCK_FILE.open() as file:
        if wait_for_lock(file.fileno(), 0):
            return False
    with locked():
        return True
