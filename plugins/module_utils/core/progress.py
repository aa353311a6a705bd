"""Lines about what a long task is doing, for the controller to show while it runs.

They bypass Ansible's masking, so they hold names and states only.
"""

from __future__ import annotations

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
        self._began = time.monotonic()
        self._said: dict[str, float] = {}
        self._lock = threading.Lock()

    def say(self, topic: str, line: str) -> None:
        if not self._path:
            return
        with self._lock:
            now = time.monotonic()
            gap = min(self._gap + (now - self._began) / 10, 6 * self._gap)
            if now - self._said.get(topic, self._began) < gap:
                return
            self._said[topic] = now
            with suppress(OSError), open(self._path, "a", encoding="utf-8") as file:
                file.write("".join(letter if letter.isprintable() else "?" for letter in line) + "\n")
