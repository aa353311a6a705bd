"""Lets the tasks of one Ansible run use one login.

Each token is in an encrypted file in the run's temporary directory. Only the run's processes have the key, so a file
that a killed run leaves behind cannot be read. An entry can also record that a service has answered one of the tasks.
"""

from __future__ import annotations

import base64
import fcntl
import hmac
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ..engine.deadline import Deadline

with suppress(ImportError):  # openstacksdk depends on it, and the other providers have no login
    from cryptography.fernet import Fernet, InvalidToken

VARIABLE = "SLIPWAY_TOKEN_CACHE"  # the key and the directory, with a colon between them
_POLL_SECONDS = 0.05
# Ansible's main process imports a task's action plugin, and so this file, before it forks the task's worker.
_KEY_OF_THIS_RUN = secrets.token_hex(32)


@contextmanager
def enabled(directory: str | None) -> Iterator[None]:
    """Let this process and the modules that it starts use the cache. Call this on the control node.

    The key is not in the task's `environment`, which -vvv prints. It is removed afterwards, so that no other task can
    gather it as a fact.
    """
    if directory:
        os.environ[VARIABLE] = f"{_KEY_OF_THIS_RUN}:{directory}"
    try:
        yield
    finally:
        os.environ.pop(VARIABLE, None)


class Entry:
    """The cached token of one set of credentials. Without a file, it is always empty."""

    def __init__(self, file: int | None = None, key: bytes = b"") -> None:
        self._file, self._key = file, base64.urlsafe_b64encode(key)

    def read(self) -> str | None:
        """Return the text that was last written, or None if there is none or its writer was killed half-way."""
        if self._file is not None:
            with suppress(OSError, InvalidToken):
                return Fernet(self._key).decrypt(os.pread(self._file, os.fstat(self._file).st_size, 0)).decode()
        return None

    def write(self, text: str) -> None:
        if self._file is not None:
            with suppress(OSError):  # the next task then logs in itself
                os.ftruncate(self._file, 0)
                os.pwrite(self._file, Fernet(self._key).encrypt(text.encode()), 0)


@contextmanager
def locked_entry(credentials: str, deadline: Deadline) -> Iterator[Entry]:
    """Yield the entry for these credentials. Other tasks with the same credentials wait until the block ends."""
    key, _colon, directory = os.environ.get(VARIABLE, "").partition(":")

    def derived(purpose: str) -> bytes:
        return hmac.digest(key.encode(), f"{purpose}:{credentials}".encode(), "sha256")

    file = None
    if directory:
        with suppress(OSError):  # an async task can outlive the directory
            file = os.open(os.path.join(directory, f"token-{derived('name').hex()}"), os.O_RDWR | os.O_CREAT, 0o600)
    if file is None:
        yield Entry()
        return
    try:
        _lock(file, deadline)
        yield Entry(file, derived("key"))
    finally:
        os.close(file)


def _lock(file: int, deadline: Deadline) -> None:
    while deadline.remaining:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            deadline.sleep(_POLL_SECONDS)
            continue
        except OSError:  # the file system has no locks, so parallel tasks may each log in
            pass
        return
    raise deadline.timeout_error("The login", "another task of this run was still logging in")
