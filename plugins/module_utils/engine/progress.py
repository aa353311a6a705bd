"""Lines about what a long task is doing, for the controller to show while it runs.

They bypass Ansible's masking, so they hold names and states only.
"""

from __future__ import annotations

import fcntl
import os
import threading
import time
from contextlib import suppress

FILE_VARIABLE = "SLIPWAY_PROGRESS_FILE"


class Progress:
    """Silent for a short task; then at most one line per topic every few seconds, and fewer as time goes by."""

    def __init__(self, pace: float = 1.0) -> None:
        self._path = os.environ.get(FILE_VARIABLE)
        self._gap = 5 * pace
        self._started_at = time.monotonic()
        self._last_line_at: dict[str, float] = {}
        self._lock = threading.Lock()

    def say(self, topic: str, line: str) -> None:
        if not self._path:
            return
        with self._lock:
            now = time.monotonic()
            gap = min(self._gap + (now - self._started_at) / 10, 6 * self._gap)
            if now - self._last_line_at.get(topic, self._started_at) < gap:
                return
            self._last_line_at[topic] = now
            with suppress(OSError), open(self._path, "a", encoding="utf-8") as file:
                file.write(printable(line) + "\n")


def printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def end_with_ansible() -> None:
    """End this process once Ansible lets go of the file's lock: it was killed, or it gave up on the task.

    Nothing is tidied up first, since the next run finishes one that dies at any point.
    """
    try:
        file = os.open(os.environ[FILE_VARIABLE], os.O_RDONLY)
    except (KeyError, OSError):
        return

    def end_when_free(flags: int = 0) -> None:
        with suppress(OSError):
            fcntl.flock(file, fcntl.LOCK_SH | flags)
            os._exit(1)

    end_when_free(fcntl.LOCK_NB)
    threading.Thread(target=end_when_free, daemon=True).start()
