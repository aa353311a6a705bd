"""Moves a snapshot between a server and the backup file in pieces, so that memory does not grow with its size."""

from __future__ import annotations

import base64
import json
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, Protocol

from ...model.errors import CloudError
from ...on_server.backup import unnamed_file
from .storage import BackupFile
from .summary import Backup

_MODULE = "backup_transfer"
_PIECE_BYTES = 8 * 2**20  # each piece costs one SSH command


class Server(Protocol):
    """A control-plane server. Both methods run as root, and raise a CloudError if they fail."""

    def run_module(self, name: str, options: Mapping[str, Any]) -> Mapping[str, Any]: ...

    def run_command(self, command: str, data: bytes = b"") -> str: ...


def download(server: Server, target: BackupFile, cluster: str, provider: str) -> Backup:
    """Take a snapshot on the server, and write the backup."""
    with _server_file(server, step="snapshot") as taken:
        contents = {"id": secrets.token_hex(8), "cluster": cluster, "provider": provider, **taken["contents"]}
        offsets = range(0, contents["snapshot"]["size"], _PIECE_BYTES)
        commands = (unnamed_file.read_command(taken["handle"], offset, _PIECE_BYTES) for offset in offsets)
        # A login script may print lines of its own before the piece.
        pieces = (server.run_command(command).strip().rpartition("\n")[2] for command in commands)
        target.save(contents, map(base64.b64decode, pieces))
    return Backup.of(target.path, contents)


def upload(server: Server, source: BackupFile, backup_id: str, options: Mapping[str, Any]) -> Backup:
    """Send the snapshot and the keys to the server, and unpack them there with these options of restore_node."""
    with source.opened() as reader:
        contents = reader.contents
        if contents["id"] != backup_id:
            raise CloudError(source.subject, "it was replaced after this run made its plan", "Run the playbook again")
        with _server_file(server, step="create", size=contents["snapshot"]["size"]) as created:
            handle, offset = created["handle"], 0
            for piece in _joined(reader.snapshot()):
                server.run_command(unnamed_file.write_command(handle, offset), bytes(piece))
                offset += len(piece)
            unpack = {"step": "unpack", "handle": handle, "contents": json.dumps(contents)}
            server.run_module("restore_node", {**options, **unpack})
    return Backup.of(source.path, contents)


@contextmanager
def _server_file(server: Server, **options: Any) -> Iterator[Mapping[str, Any]]:
    result = server.run_module(_MODULE, options)
    try:
        yield result
    finally:
        with suppress(CloudError):  # the server frees the file by itself a little later
            server.run_module(_MODULE, {"step": "release", "handle": result["handle"]})


def _joined(pieces: Iterable[bytes]) -> Iterator[bytearray]:
    joined = bytearray()
    for piece in pieces:
        joined += piece
        if len(joined) >= _PIECE_BYTES:
            yield joined
            joined = bytearray()
    if joined:
        yield joined
