"""Shows the progress of a module while it runs, and stops the module when Ansible is killed."""

from __future__ import annotations

import fcntl
import multiprocessing
import os
import tempfile
import threading
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from typing import IO, Any

from ansible.utils.display import Display

from ..module_utils.engine.progress import FILE_VARIABLE, printable
from . import ansible_internals
from .ansible_internals import OrdinaryAction, Unavailable

_POLL_SECONDS = 0.1


class ProgressAction(OrdinaryAction):  # type: ignore[misc]
    """Runs a module, and prints the lines that it writes to a temporary progress file."""

    def run(self, tmp: None = None, task_vars: Mapping[str, Any] | None = None) -> Any:
        task_vars = task_vars or {}
        with ExitStack() as cleanup:
            try:
                self._follow_progress(task_vars, cleanup)
            except Unavailable as error:
                consequence = "Tasks show no progress, and a task may continue after you stop Ansible."
                Display().warning(error.warning(consequence))
            return self.run_module(task_vars)

    def run_module(self, task_vars: Mapping[str, Any]) -> Any:
        """Run the task as an ordinary module, in a process of its own."""
        return super().run(task_vars=task_vars)

    def _follow_progress(self, task_vars: Mapping[str, Any], cleanup: ExitStack) -> None:
        """Create the progress file and print its lines, until `cleanup` is closed."""
        settings = ansible_internals.task_settings(self)
        if settings.is_async or not settings.is_local:
            return
        directory = ansible_internals.temporary_directory()
        file = cleanup.enter_context(tempfile.NamedTemporaryFile("rb", prefix="progress-", dir=directory))  # noqa: SIM115
        cleanup.callback(ansible_internals.add_to_environment(self, {FILE_VARIABLE: file.name}))
        follower = _Follower(file, None if settings.no_log else self._label(task_vars))
        follower.start()
        cleanup.callback(follower.finish)

    def _label(self, task_vars: Mapping[str, Any]) -> str:
        """Return the cluster's name for the start of each line, because a fleet's clusters print at the same time."""
        file = self._task.args.get("cluster_file")
        in_file = file.get("slipway_cluster") if isinstance(file, Mapping) else None
        return printable(str(in_file or self._task.args.get("cluster") or task_vars.get("inventory_hostname")))


class _Follower(threading.Thread):
    """Prints the new lines of the progress file, and ends this worker if Ansible's main process has ended.

    Ansible's workers leave its process group, so they survive the SIGKILL with which AWX cancels a job. This thread
    holds a lock on the file. A module in its own process ends when the lock is released; see `end_with_ansible`.
    """

    def __init__(self, file: IO[bytes], label: str | None) -> None:
        super().__init__(daemon=True)
        self._file, self._label, self._unfinished_line = file, label, b""
        self._parent = os.getppid()
        self._finished = threading.Event()
        fcntl.flock(file, fcntl.LOCK_EX)

    def run(self) -> None:
        while not self._ansible_has_ended():
            if self._finished.wait(_POLL_SECONDS):
                return
            self._show_new_lines()
        # This releases the lock. It also ends the module's work, if that runs in this process.
        _exit_worker(self._file)

    def finish(self) -> None:
        self._finished.set()
        self.join()
        if self._ansible_has_ended():  # nobody waits for the result, and a loop must not go on to its next item
            _exit_worker(self._file)
        self._show_new_lines()

    def _ansible_has_ended(self) -> bool:
        main_process = multiprocessing.parent_process()
        if main_process and main_process.pid:
            try:
                os.kill(main_process.pid, 0)  # it may have ended before `self._parent` was read
            except ProcessLookupError:
                return True
        return os.getppid() != self._parent

    def _show_new_lines(self) -> None:
        *lines, self._unfinished_line = (self._unfinished_line + self._file.read()).split(b"\n")
        if self._label is not None:
            for line in lines:
                text = f"[{self._label}] {line.decode(errors='replace')}"
                Display().display(text, stderr=ansible_internals.stdout_is_json())


def _exit_worker(file: IO[bytes]) -> None:
    fcntl.flock(file, fcntl.LOCK_UN)
    with suppress(OSError):
        os.unlink(file.name)
    os._exit(1)
