"""Refuses to write a backup where it would be deleted together with an AWX job's container."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from ...module_utils.model.errors import CloudError
from ...module_utils.on_server.volumes.plan import unescaped

_MOUNTS = Path("/proc/self/mounts")
_TEMPORARY = ("overlay", "fuse.fuse-overlayfs", "tmpfs", "ramfs")


def lost_backup_problem(key: str, path: str, variables: Mapping[str, object]) -> CloudError | None:
    """Return an error if this is an AWX job, and the path is not on a volume that is mounted into its container."""
    if "awx_job_id" not in variables and "tower_job_id" not in variables:
        return None
    try:
        mounts = _MOUNTS.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return None
    if outlives_container(Path(os.path.realpath(path)), mounts):
        return None
    cause = f"{path!r} is inside the container of this AWX job, so the backup would be deleted when the job ends"
    return CloudError(key, cause, "Mount a volume into the job's container, and give an absolute path on that volume")


def outlives_container(path: Path, mounts: str) -> bool:
    """`mounts` is the text of /proc/self/mounts. Kubernetes' emptyDir cannot be told from a volume that lasts."""
    entries = (line.split() for line in mounts.splitlines())
    systems = {unescaped(entry[1]): entry[2] for entry in entries}
    mount = next((str(folder) for folder in path.parents if str(folder) in systems), "/")
    # AWX mounts the job's own folder, with the project in it, and deletes that folder afterwards.
    return mount not in ("/", "/runner") and systems[mount] not in _TEMPORARY
