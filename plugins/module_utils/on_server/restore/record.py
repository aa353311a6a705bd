"""Records an unfinished restore on the server that gets etcd's data. Other playbooks refuse to run meanwhile."""

from __future__ import annotations

from typing import Any

from ..files import read_json, write_json
from ..kubeadm import progress
from ..kubeadm.programs import ServerError

RECORD_FILE = progress.OWN_FOLDER / "restore.json"


def read() -> dict[str, Any] | None:
    """Return the id of the `backup`, when the restore `began`, and whether the server `serves` the restored data."""
    try:
        return read_json(RECORD_FILE)
    except ValueError:
        raise ServerError(f"{RECORD_FILE} is damaged. Delete it, and run restore.yml again.") from None


def write(record: dict[str, Any]) -> None:
    write_json(RECORD_FILE, record)


def joined_at() -> int | None:
    """Return when this server joined its cluster. kubeadm writes the authority's certificate only then."""
    return int(progress.CA_FILE.stat().st_mtime) if progress.CA_FILE.exists() else None
