"""Waits until a server accepts SSH and cloud-init has finished. The server needs only a shell."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from dataclasses import dataclass

from ...module_utils.engine.waiting import pause
from .failures import NO_SHELL, Route, explain, last_lines

_MARKER = "slipway-status:"
_TIMED_OUT = 124  # the exit status of timeout(1)
# `cloud-init status` takes about a second to start, so the files that it would read are tried first.
# The log is that of the commands which cloud-init ran. The user data itself is in other files.
_SCRIPT = """\
status=0
if ! grep -qs '"errors": \\[\\]' /run/cloud-init/result.json && command -v cloud-init >/dev/null; then
  as_root=; if sudo -n true 2>/dev/null; then as_root='sudo -n'; fi
  $as_root timeout {seconds} cloud-init status --wait >/dev/null 2>&1; status=$?
  if [ $status != 0 ] && [ $status != 2 ]; then $as_root tail -n 60 /var/log/cloud-init-output.log 2>/dev/null; fi
fi
echo {marker}$status
"""
# These lines can quote the user data: a shell's trace, and cloud-init's reports of what it could not read.
# The pictures of host keys and the tables of addresses match too.
_MAY_QUOTE = re.compile(r"^[+|\s]|^ci-info:|\[(WARNING|ERROR)\]: (?!Failed to run module|Running module)|^\w+Error: ")


class NoConnection(Exception):
    """ssh did not run the command. The message is what ssh printed."""


@dataclass(frozen=True)
class Outcome:
    reachable: bool
    problem: str = ""
    warning: str = ""


@dataclass(frozen=True)
class Wait:
    """The wait for one host."""

    host: str
    route: Route
    ssh_seconds: int
    cloud_init_seconds: int
    is_booting: bool
    fails_on_cloud_init_error: bool = True
    clock: Callable[[], float] = time.monotonic
    sleep: Callable[[float], None] = time.sleep

    def run(self, execute: Callable[[str, bool], str]) -> Outcome:
        """Wait, and return the outcome. On a server that is ready, this takes one command.

        `execute` runs a script and returns its output. Its second argument is true after a failure.
        """
        script = _SCRIPT.format(seconds=max(self.cloud_init_seconds, 1), marker=_MARKER)
        began = self.clock()
        first_seen: dict[str, float] = {}
        while True:
            try:
                output = execute(script, bool(first_seen))
                if _MARKER in output:
                    return self._cloud_init_outcome(output)
                failure = NO_SHELL
            except NoConnection as error:
                output = str(error)
                failure = explain(output, self.route)
            now = self.clock()
            # The first failure does not show the errors of a jump, so it is never the last.
            is_explained = bool(first_seen) or not self.route.bastion
            lasted = now - first_seen.setdefault(failure.explanation, now)
            is_final = failure.may_last is not None and (lasted >= failure.may_last or not self.is_booting)
            if is_final or (is_explained and now - began >= self.ssh_seconds):
                cause = f"{self._subject} cannot be reached with SSH after {now - began:.0f} s."
                return Outcome(False, f"{cause} {failure.explanation}\nssh printed: {last_lines(output)}")
            # sshd slows down or blocks an address after many refused logins.
            self.sleep(min(pause(now - began), 3) if failure.may_last is None else 5)

    @property
    def _subject(self) -> str:
        return f"Server {self.host} ({self.route.address})"

    def _cloud_init_outcome(self, output: str) -> Outcome:
        log, _marker, rest = output.rpartition(_MARKER)
        status = int(rest.split()[0])
        if status in (0, 2):  # 2 means that it finished with warnings
            return Outcome(True)
        if status == _TIMED_OUT:
            cause = f"cloud-init has not finished after {self.cloud_init_seconds} s"
            remedy = "Check that the group's user data ends, or raise inventory_wait_seconds"
        else:
            cause = "cloud-init failed"
            remedy = (
                "Run `cloud-init status --long` there to see why. The cause can be the group's user data, the image "
                "or the cloud's vendor data"
            )
            if not self.fails_on_cloud_init_error:
                return Outcome(True, warning=f"{self._subject}: {cause}, but the run goes on. {remedy}.")
            remedy += (
                ". Correct it and replace the server. "
                "To go on with this server as it is, run again with `-e inventory_wait_cloud_init_error=warn`"
            )
        lines = [line for line in log.splitlines() if line and not _MAY_QUOTE.search(line)][-15:]
        end = "\n".join(["", "The end of /var/log/cloud-init-output.log:", *lines]) if lines else ""
        return Outcome(True, f"{self._subject}: {cause}. {remedy}.{end}")
