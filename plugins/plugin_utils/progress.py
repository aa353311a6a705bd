"""The action behind every module that talks to a cloud: it shows progress, and ends the module with Ansible."""

from __future__ import annotations

import fcntl
import multiprocessing
import os
import tempfile
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import IO, Any

from ansible import constants
from ansible.plugins.action.normal import ActionModule as Normal
from ansible.utils.display import Display

from ..module_utils.engine.progress import FILE_VARIABLE, printable

_POLL_SECONDS = 0.1


class ProgressAction(Normal):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: Mapping[str, Any] | None = None) -> Any:
        if self._task.async_val or self._connection.transport != "local":
            return super().run(tmp, task_vars)
        inherited = self._task.environment
        with tempfile.NamedTemporaryFile("rb", prefix="progress-", dir=constants.DEFAULT_LOCAL_TMP) as file:
            follower = _Follower(file, None if self._task.no_log else self._label(task_vars or {}))
            others = inherited if isinstance(inherited, list) else [inherited]
            self._task.environment = [*others, {FILE_VARIABLE: file.name}]
            follower.start()
            try:
                return super().run(tmp, task_vars)
            finally:
                self._task.environment = inherited
                follower.finish()

    def _label(self, task_vars: Mapping[str, Any]) -> str:
        """The lines of a fleet's clusters are interleaved."""
        file = self._task.args.get("cluster_file")
        in_file = file.get("slipway_cluster") if isinstance(file, Mapping) else None
        return printable(str(in_file or self._task.args.get("cluster") or task_vars.get("inventory_hostname")))


class _Follower(threading.Thread):
    """Holds the file's lock for as long as the module may run; see `end_with_controller`.

    Ansible's workers leave its process group, so they outlive the SIGKILL with which AWX cancels a job.
    """

    def __init__(self, file: IO[bytes], label: str | None) -> None:
        super().__init__(daemon=True)
        self._file, self._label, self._unfinished_line = file, label, b""
        self._parent = os.getppid()
        self._finished = threading.Event()
        fcntl.flock(file, fcntl.LOCK_EX)

    def run(self) -> None:
        while not self._is_orphan():
            if self._finished.wait(_POLL_SECONDS):
                return
            self._show_new_lines()
        # That frees the lock, and ends the work too where it is done in this process.
        _end(self._file)

    def finish(self) -> None:
        self._finished.set()
        self.join()
        if self._is_orphan():  # nobody waits for the result, and a loop must not go on to its next item
            _end(self._file)
        self._show_new_lines()

    def _is_orphan(self) -> bool:
        controller = multiprocessing.parent_process()
        if controller and controller.pid:
            try:
                os.kill(controller.pid, 0)  # it may have gone before we noted our parent
            except ProcessLookupError:
                return True
        return os.getppid() != self._parent

    def _show_new_lines(self) -> None:
        *lines, self._unfinished_line = (self._unfinished_line + self._file.read()).split(b"\n")
        if self._label is not None:
            for line in lines:
                Display().display(f"[{self._label}] {line.decode(errors='replace')}")


def _end(file: IO[bytes]) -> None:
    fcntl.flock(file, fcntl.LOCK_UN)
    with suppress(OSError):
        os.unlink(file.name)
    os._exit(1)
