"""Writes and reads the encrypted backup file, one piece at a time.

The format is stored data, so later releases must still read it. docs/reference/backup-format.md describes it.
"""

from __future__ import annotations

import base64
import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from typing import IO, Any

from ...engine.packages import require_package
from ...model.errors import CloudError

FIRST_LINE, VERSION = b"slipway.cloud backup\n", 1
PIECE_BYTES = 2**20
_LONGEST_HEADER, _LONGEST_MESSAGE = 4096, 16 * 2**20
_PASSES, _MEMORY = 3, 64 * 2**20
_MOST_PASSES, _MOST_MEMORY = 16, 2**30  # a damaged header must not use up the machine
_OTHER_COPY = "Use another copy of the file, or another backup"


def require_library() -> None:
    require_package("nacl", "pynacl", "The backup's encryption")


def write(file: IO[bytes], password: str, contents: Mapping[str, Any], snapshot: Iterable[bytes]) -> None:
    from nacl import bindings, pwhash, utils

    salt, state = utils.random(pwhash.argon2id.SALTBYTES), bindings.crypto_secretstream_xchacha20poly1305_state()
    key = _key(password, salt, _PASSES, _MEMORY)
    header = {
        "version": VERSION,
        **{name: contents[name] for name in ("cluster", "provider", "created")},
        "argon2id": {"salt": _base64(salt), "passes": _PASSES, "memory": _MEMORY},
        "secretstream": _base64(bindings.crypto_secretstream_xchacha20poly1305_init_push(state, key)),
    }
    opening = FIRST_LINE + json.dumps(header).encode() + b"\n"
    file.write(opening)

    def push(message: bytes, tag: int = bindings.crypto_secretstream_xchacha20poly1305_TAG_MESSAGE) -> None:
        encrypted = bindings.crypto_secretstream_xchacha20poly1305_push(state, message, opening, tag)
        file.write(len(encrypted).to_bytes(4, "big") + encrypted)

    push(json.dumps(contents).encode())
    for part in snapshot:
        for start in range(0, len(part), PIECE_BYTES):
            push(part[start : start + PIECE_BYTES])
    push(b"", bindings.crypto_secretstream_xchacha20poly1305_TAG_FINAL)


class Reader:
    """Opens a backup, and reads its `contents`. The rest of the file is checked only by reading the snapshot."""

    def __init__(self, file: IO[bytes], password: str, subject: str) -> None:
        from nacl import bindings

        self._file, self._subject = file, subject
        if file.readline(len(FIRST_LINE)) != FIRST_LINE:
            raise CloudError(subject, "it is not a backup that backup.yml has written", "Check the path")
        line = file.readline(_LONGEST_HEADER)
        self._opening, self._state = FIRST_LINE + line, bindings.crypto_secretstream_xchacha20poly1305_state()
        try:
            header = json.loads(line)
            if (version := int(header["version"])) != VERSION:
                cause = f"it has format {version}, and this release reads format {VERSION}"
                raise CloudError(subject, cause, "Upgrade slipway.cloud")
            hashing = header["argon2id"]
            if hashing["passes"] > _MOST_PASSES or hashing["memory"] > _MOST_MEMORY:
                raise ValueError("too costly")
            key = _key(password, base64.b64decode(hashing["salt"]), hashing["passes"], hashing["memory"])
            stream_header = base64.b64decode(header["secretstream"])
            bindings.crypto_secretstream_xchacha20poly1305_init_pull(self._state, stream_header, key)
        except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
            raise CloudError(subject, "its header is damaged or was cut short", _OTHER_COPY) from None
        cause = "the password is wrong, or the beginning of the file is damaged"
        self.contents: dict[str, Any] = json.loads(
            self._pull(CloudError(subject, cause, "Check slipway_backup_password"))[0]
        )

    def snapshot(self) -> Iterator[bytes]:
        """Yield the snapshot's pieces. It is whole only if this ends without an error."""
        damaged, checksum = CloudError(self._subject, "it is damaged", _OTHER_COPY), hashlib.sha256()
        is_last = False
        while not is_last:
            piece, is_last = self._pull(damaged)
            checksum.update(piece)
            yield piece
        if self._file.read(1) or checksum.hexdigest() != self.contents["snapshot"]["sha256"]:
            raise damaged

    def verify(self) -> None:
        for _piece in self.snapshot():
            pass

    def _pull(self, if_invalid: CloudError) -> tuple[bytes, bool]:
        from nacl import bindings, exceptions

        length = int.from_bytes(self._read(4), "big")
        if length > _LONGEST_MESSAGE:
            raise CloudError(self._subject, "it is damaged", _OTHER_COPY)
        encrypted = self._read(length)
        try:
            message, tag = bindings.crypto_secretstream_xchacha20poly1305_pull(self._state, encrypted, self._opening)
        except exceptions.CryptoError:
            raise if_invalid from None
        return message, tag == bindings.crypto_secretstream_xchacha20poly1305_TAG_FINAL

    def _read(self, length: int) -> bytes:
        data = self._file.read(length)
        if len(data) < length:
            raise CloudError(self._subject, "it is damaged or was cut short", _OTHER_COPY)
        return data


def _key(password: str, salt: bytes, passes: int, memory: int) -> bytes:
    from nacl import pwhash

    return pwhash.argon2id.kdf(32, password.encode(errors="surrogateescape"), salt, opslimit=passes, memlimit=memory)


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
