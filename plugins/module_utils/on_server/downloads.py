"""Does the work of the module node_downloads."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from pathlib import Path
from typing import IO, Any

from ansible.module_utils.urls import open_url

from .files import ensure_file
from .kubeadm.programs import ServerError
from .waiting import wait_for_lock

LOCK_FILE = Path("/run/slipway-downloads.lock")
_LOCK_SECONDS = 600
_SILENT_SECONDS = 30


def ensure_downloads(server: str, files: Sequence[Mapping[str, str]], check_mode: bool) -> dict[str, Any]:
    """Download the files that are missing or differ, all at the same time, and return the module's result."""

    def changed_path(file: Mapping[str, str]) -> str | None:
        try:
            return file["dest"] if _ensure(file["url"], Path(file["dest"]), int(file["mode"], 8), check_mode) else None
        except (OSError, HTTPException, ValueError) as error:
            raise ServerError(
                f"Server {server}: it could not download {file['url']} and verify it with the .sha256 file beside it "
                f"({error}). {file['remedy']}."
            ) from None

    # The module of an interrupted run may still be writing the same temporary files.
    with LOCK_FILE.open("a") as lock:
        if not wait_for_lock(lock.fileno(), _LOCK_SECONDS):
            raise ServerError(
                f"Server {server}: the downloads of an earlier run have not ended after {_LOCK_SECONDS // 60} minutes. "
                "Run the playbook again later."
            )
        with ThreadPoolExecutor() as pool:
            paths = [path for path in pool.map(changed_path, files) if path]
    return {"changed": bool(paths), "paths": paths}


def _ensure(url: str, path: Path, mode: int, check_mode: bool) -> bool:
    """Return whether the file changes."""
    expected = _published_checksum(url)
    has_content = path.exists() and _checksum_of(path) == expected
    return ensure_file(path, mode, has_content, lambda: _download(url, path, mode, expected), check_mode)


def _published_checksum(url: str) -> str:
    with open_url(f"{url}.sha256", timeout=_SILENT_SECONDS) as reply:
        found = re.search(rb"\b[0-9a-f]{64}\b", reply.read(4096).lower())
    if not found:
        raise ValueError("that file has no SHA-256 checksum")
    return found[0].decode()


def _download(url: str, path: Path, mode: int, expected: str) -> None:
    """The file gets its name only after it has been verified."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.new")
    try:
        with open_url(url, timeout=_SILENT_SECONDS) as reply, draft.open("wb") as copy:
            found = _checksum(reply, copy)
            copy.flush()
            os.fsync(copy.fileno())  # a prepared server is not checked again, even after a loss of power
        if found != expected:
            raise ValueError(f"its checksum {found} did not match {expected}")
        draft.chmod(mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _checksum_of(path: Path) -> str:
    with path.open("rb") as file:
        return _checksum(file)


def _checksum(source: IO[bytes], copy: IO[bytes] | None = None) -> str:
    digest = hashlib.sha256()
    while data := source.read(1 << 20):
        digest.update(data)
        if copy:
            copy.write(data)
    return digest.hexdigest()
