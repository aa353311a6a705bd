"""Keeps a snapshot on a server between the calls that transfer its pieces, in a file that has no name.

A small process holds the file open, and ends when nobody has used the file for a while. The kernel then frees the file.
So no copy is left behind if Ansible is killed or the server loses power.
"""

from __future__ import annotations

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from ..kubeadm.programs import ServerError
from ..waiting import wait_until

FOLDER = Path("/var/tmp")  # /tmp can be a file system in memory
_IDLE_SECONDS = 180


def create() -> IO[bytes]:
    return tempfile.TemporaryFile(dir=FOLDER)


def hold(file: IO[bytes]) -> str:
    """Start the process that holds the file. Return the handle with which later calls open it."""
    descriptor = file.fileno()
    child = os.fork()
    if child == 0:
        try:
            os.setsid()
            nothing = os.open(os.devnull, os.O_RDWR)
            for standard in (0, 1, 2):
                os.dup2(nothing, standard)
            wait_until(lambda: time.time() - os.fstat(descriptor).st_mtime > _IDLE_SECONDS, float("inf"))
        finally:
            os._exit(0)
    return f"{child}:{descriptor}:{os.fstat(descriptor).st_ino}"


@contextmanager
def opened(handle: str) -> Iterator[IO[bytes]]:
    process, descriptor, inode = map(int, handle.split(":"))
    path = f"/proc/{process}/fd/{descriptor}"
    # Another process may have that id by now.
    if not (os.path.exists(path) and (os.stat(path).st_ino, os.stat(path).st_nlink) == (inode, 0)):
        raise ServerError(
            f"The snapshot on the server is gone, because the transfer paused for more than {_IDLE_SECONDS} seconds "
            "or the server restarted. Run the playbook again."
        )
    with open(path, "r+b") as file:
        os.utime(file.fileno())
        yield file


def release(handle: str) -> None:
    with suppress(ServerError), opened(handle) as file:
        file.truncate(0)
        os.utime(file.fileno(), (0, 0))
