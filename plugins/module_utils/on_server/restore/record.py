"""Records an unfinished restore on the server that gets etcd's data. Other playbooks refuse to run meanwhile."""

from __future__ import annotations

import json
from typing import Any

from ..files import write_file
from ..kubeadm import progress
from ..kubeadm.programs import ServerError

RECORD_FILE = progress.OWN_FOLDER / "restore.json"


def read() -> dict[str, Any] | None:
    """Return the id of the `backup`, when the restore `began`, and whether the server `serves` the restored data."""
    try:
        return dict(json.loads(RECORD_FILE.read_text()))
    except FileNotFoundError:
        return None
    except ValueError:
        raise ServerError(f"{RECORD_FILE} is damaged. Delete it, and run restore.yml again.") from None


def write(record: dict[str, Any]) -> None:
    write_file(RECORD_FILE, json.dumps(record, indent=2) + "\n")


def joined_at() -> int | None:
    """Return when this server joined its cluster. kubeadm writes the authority's certificate only then."""
    return int(progress.CA_FILE.stat().st_mtime) if progress.CA_FILE.exists() else None
