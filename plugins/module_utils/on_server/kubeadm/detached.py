"""Does long work on a server so that a lost SSH connection does not interrupt it, and keeps a log of that work."""

from __future__ import annotations

import os
import re
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ..files import write_file
from . import progress
from .programs import ServerError, environment, output_of, without_secrets

_KUBELET_NOTICE = re.compile(r"^(I[0-9]{4} |Flag --).*", re.MULTILINE)
_LOG_LINES, _LINE_LENGTH = 15, 400


@dataclass(frozen=True)
class Job:
    """Lets the detached work run programs and write to its log."""

    lock: int
    log_file: Path
    secrets: Sequence[str] = field(repr=False)

    def log(self, text: str) -> None:
        with self.log_file.open("a", encoding="utf-8") as log:
            log.write(without_secrets(text.rstrip("\n"), self.secrets) + "\n")

    def call(self, *argv: str) -> None:
        """Run a program, and write what it prints to the log. The program keeps the lock while it runs."""
        with subprocess.Popen(
            argv,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            env=environment(),
            pass_fds=[self.lock],
        ) as process:
            for line in process.stdout or ():
                self.log(line)
        if process.returncode < 0:
            raise ServerError(f"{argv[0]} {argv[1]} was ended by signal {-process.returncode}.")
        if process.returncode:
            raise ServerError(f"{argv[0]} {argv[1]} ended with status {process.returncode}.")


def run(
    work: Callable[[Job], object], lock: int, failure: str, secrets: Sequence[str] = (), log_file: Path | None = None
) -> None:
    """Do the work in a process of its own, and wait for it. `lock` comes from `progress.locked`.

    If the work fails, the error has the text `failure`, and the end of the log and of the kubelet's.
    """
    job = Job(lock, log_file or progress.LOG_FILE, secrets)
    write_file(job.log_file, "")
    began = int(time.time())
    child = os.fork()
    if child == 0:
        _run_in_new_session(work, job)
    if os.waitpid(child, 0)[1]:
        raise ServerError(_with_logs(failure, job, began))


def _run_in_new_session(work: Callable[[Job], object], job: Job) -> None:
    """The end of the SSH session does not reach another session. This never returns."""
    status = 1
    try:
        os.setsid()
        os.chdir("/")
        nothing = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, 1, 2):
            os.dup2(nothing, descriptor)
        work(job)
        status = 0
    except Exception as error:  # the parent reads the cause from the log
        job.log(str(error))
    finally:
        os._exit(status)


def _with_logs(failure: str, job: Job, began: int) -> str:
    lines = [failure, *_end_of(job.log_file, job.log_file.read_text(encoding="utf-8", errors="replace"))]
    with suppress(ServerError):
        options = ["--unit=kubelet", f"--since=@{began}", "--lines=500", "--output=cat", "--quiet"]
        text = _KUBELET_NOTICE.sub("", output_of(["journalctl", *options]))
        # A secret is no longer found after its line has been cut.
        text = without_secrets(text, job.secrets)
        lines += _end_of("the kubelet's warnings and errors (journalctl -u kubelet)", text)
    return without_secrets("\n".join(lines))


def _end_of(name: object, text: str) -> list[str]:
    lines = [f"  {line.expandtabs(2).rstrip()[:_LINE_LENGTH]}" for line in text.splitlines() if line.strip()]
    return ["", f"The end of {name}:", *lines[-_LOG_LINES:]] if lines else []
