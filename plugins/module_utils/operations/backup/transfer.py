"""Moves a snapshot between a server and the backup file in pieces, so that memory does not grow with its size."""

from __future__ import annotations

import base64
import json
import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from ...model.errors import CloudError
from .storage import BackupFile
from .summary import Backup

# Runs a module on the server with these options. It raises a CloudError if the module fails.
RunModule = Callable[[str, Mapping[str, Any]], Mapping[str, Any]]
_MODULE = "backup_transfer"
_PIECE_BYTES = 8 * 2**20  # each piece costs one run of a module


def download(run: RunModule, target: BackupFile, cluster: str, provider: str) -> Backup:
    """Take a snapshot on the server, and write the backup."""
    with _server_file(run, step="snapshot") as taken:
        contents = {"id": secrets.token_hex(8), "cluster": cluster, "provider": provider, **taken["contents"]}
        requests = (
            {"step": "read", "handle": taken["handle"], "offset": offset, "size": _PIECE_BYTES}
            for offset in range(0, contents["snapshot"]["size"], _PIECE_BYTES)
        )
        target.save(contents, (base64.b64decode(run(_MODULE, request)["data"]) for request in requests))
    return Backup.of(target.path, contents)


def upload(run: RunModule, source: BackupFile, backup_id: str, options: Mapping[str, Any]) -> Backup:
    """Send the snapshot and the keys to the server, and unpack them there with these options of restore_node."""
    with source.opened() as reader:
        contents = reader.contents
        if contents["id"] != backup_id:
            raise CloudError(source.subject, "it was replaced after this run made its plan", "Run the playbook again")
        with _server_file(run, step="create", size=contents["snapshot"]["size"]) as created:
            handle, offset = created["handle"], 0
            for piece in _joined(reader.snapshot()):
                data = base64.b64encode(piece).decode()
                run(_MODULE, {"step": "write", "handle": handle, "offset": offset, "data": data})
                offset += len(piece)
            run("restore_node", {**options, "step": "unpack", "handle": handle, "contents": json.dumps(contents)})
    return Backup.of(source.path, contents)


@contextmanager
def _server_file(run: RunModule, **options: Any) -> Iterator[Mapping[str, Any]]:
    result = run(_MODULE, options)
    try:
        yield result
    finally:
        with suppress(CloudError):  # the server frees the file by itself a little later
            run(_MODULE, {"step": "release", "handle": result["handle"]})


def _joined(pieces: Iterable[bytes]) -> Iterator[bytearray]:
    joined = bytearray()
    for piece in pieces:
        joined += piece
        if len(joined) >= _PIECE_BYTES:
            yield joined
            joined = bytearray()
    yield joined
