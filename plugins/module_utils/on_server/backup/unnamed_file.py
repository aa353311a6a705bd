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
_GONE = (
    f"The snapshot on the server is gone, because the transfer paused for more than {_IDLE_SECONDS} seconds "
    "or the server restarted. Run the playbook again."
)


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
    path, inode = _located(handle)
    if not (os.path.exists(path) and (os.stat(path).st_ino, os.stat(path).st_nlink) == (inode, 0)):
        raise ServerError(_GONE)
    with open(path, "r+b") as file:
        os.utime(file.fileno())
        yield file


def release(handle: str) -> None:
    with suppress(ServerError), opened(handle) as file:
        file.truncate(0)
        os.utime(file.fileno(), (0, 0))


def read_command(handle: str, offset: int, size: int) -> str:
    """Return a shell command that prints a piece in Base64."""
    options = f"iflag=skip_bytes,count_bytes skip={offset} count={size}"
    return f'{_opening(handle)} dd if="$file" bs=1M status=none {options} | base64 -w0'


def write_command(handle: str, offset: int) -> str:
    """Return a shell command that writes its input. A module would need many seconds to parse so large an option."""
    return f'{_opening(handle)} dd of="$file" bs=1M status=none oflag=seek_bytes seek={offset} conv=notrunc,nocreat'


def _opening(handle: str) -> str:
    path, inode = _located(handle)
    is_ours = f'[ "$(stat -Lc %i:%h "$file" 2>/dev/null)" = {inode}:0 ]'
    return f'file={path}; {is_ours} || {{ echo "{_GONE}" >&2; exit 1; }}; touch -c "$file";'


def _located(handle: str) -> tuple[str, int]:
    """Return the file's path and its inode. Check the inode, because another process may have that id by now."""
    process, descriptor, inode = map(int, handle.split(":"))
    return f"/proc/{process}/fd/{descriptor}", inode
