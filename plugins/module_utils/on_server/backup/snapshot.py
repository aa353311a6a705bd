"""Takes a snapshot of this server's etcd member through etcd's HTTP gateway, in constant memory."""

from __future__ import annotations

import base64
import hashlib
import http.client
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import IO, Any

from ..etcd import gateway
from ..kubeadm.programs import ServerError

_SPARE_BYTES = 512 * 2**20  # a full disk would stop etcd and the kubelet
_MB = 2**20
_SECONDS = 60


def save(path: Path) -> dict[str, Any]:
    """Replace the file with a verified snapshot. If anything fails, the file stays as it was."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.new")
    draft.unlink(missing_ok=True)
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            found = write_to(file, path.parent)
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return found


def write_to(file: IO[bytes], folder: Path) -> dict[str, Any]:
    """Write a snapshot to this open file, which is in `folder`. Return its size, its checksum and its revision."""
    try:
        # This read needs a quorum, so the snapshot has every write that was acknowledged before it.
        answer = gateway.call("kv/range", {"key": "AA==", "count_only": True}, timeout=_SECONDS)
        return {**_copy(_parts(), file, folder), "revision": int(answer["header"]["revision"])}
    except (gateway.EtcdError, OSError, http.client.HTTPException, ValueError, KeyError) as error:
        raise _failure(str(error)) from None


def require_space(folder: Path, size: int) -> None:
    free = shutil.disk_usage(folder).free
    if free < size + _SPARE_BYTES:
        raise ServerError(
            f"{folder} has {free // _MB} MB free, but etcd's snapshot needs {size // _MB} MB, and "
            f"{_SPARE_BYTES // _MB} MB must stay free. Make room on that disk, and run the playbook again."
        )


def _copy(parts: Iterator[Any], file: IO[bytes], folder: Path) -> dict[str, Any]:
    """etcd sends the database, and then its SHA-256 checksum. A restore needs both in the file."""
    checksum, size, is_verified = hashlib.sha256(), 0, False
    for part in parts:
        if not size:
            require_space(folder, int(part.get("remaining_bytes", 0)))
        blob = base64.b64decode(part.get("blob", ""))
        is_verified = bool(size) and blob == checksum.digest()
        checksum.update(blob)
        size += file.write(blob)
    if not is_verified:
        raise _failure("the snapshot does not end with its checksum")
    file.flush()
    return {"size": size, "sha256": checksum.hexdigest()}


def _parts() -> Iterator[Any]:
    with closing(gateway.connect(timeout=_SECONDS)) as connection:
        connection.request("POST", "/v3/maintenance/snapshot", "{}")
        for line in connection.getresponse():
            message = json.loads(line)
            if "result" not in message:
                raise _failure(str(message.get("error") or message))
            yield message["result"]


def _failure(cause: str) -> ServerError:
    return ServerError(
        f"etcd's snapshot could not be taken on this server ({cause}). "
        "Check with status.yml that etcd is healthy, and run the playbook again."
    )
