"""Run commands, and keep a sandbox's processes in cgroups of its own, so that exactly those can be ended."""

import os
import shlex
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from tests.sandbox.lab import LabError

CGROUPS = Path("/sys/fs/cgroup")
HIERARCHIES = ("cpu", "cpuacct", "cpuset", "memory", "devices", "freezer", "blkio", "pids", "systemd", "unified")
ENVIRONMENT = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}


def call(*command: str | Path, text: str = "", check: bool = True) -> str:
    result = subprocess.run(command, input=text, capture_output=True, text=True, env=ENVIRONMENT, check=False)
    if check and result.returncode:
        raise LabError(f"The command {shlex.join(map(str, command))} failed: {result.stderr}{text}")
    return result.stdout


def spawn(*command: str | Path, log: Path) -> subprocess.Popen:
    with log.open("a") as output:
        return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=ENVIRONMENT)


def wait_until(condition: Callable[[], object], what: str, seconds: float = 60, pause: float = 0.02) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise LabError(f"The boot lab waited {seconds} seconds for {what}, and gave up.")
        time.sleep(pause)


def last_lines(log: Path) -> str:
    return "\n".join(log.read_text(errors="replace").splitlines()[-30:])


def remove_tree(folder: Path) -> None:
    """Mounts are only made in private namespaces, so none should be here. Check all the same."""
    mounts = Path("/proc/self/mountinfo").read_text().replace(r"\040", " ")
    if f" {folder}/" in mounts or f" {folder} " in mounts:
        raise LabError(f"Something is mounted under {folder}. Unmount it, and try again.")
    call("rm", "-rf", "--one-file-system", folder)


class Cgroup:
    """One folder in each hierarchy."""

    def __init__(self, folders: list[Path]) -> None:
        self.folders = folders

    @classmethod
    def of_this_process(cls) -> "Cgroup":
        paths = {}
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _number, names, path = line.split(":", 2)
            paths |= {name or "unified": path.lstrip("/") for name in names.removeprefix("name=").split(",")}
        return cls([CGROUPS / hierarchy / paths[hierarchy] for hierarchy in HIERARCHIES])

    @classmethod
    def find(cls, name: str) -> "Cgroup":
        """Look everywhere, since whoever made the cgroup may have been in other cgroups than the caller is."""
        found = []
        for hierarchy in HIERARCHIES:
            for parent, children, _files in os.walk(CGROUPS / hierarchy):
                if name in children:
                    children.remove(name)
                    found.append(Path(parent, name))
        return cls(found)

    def child(self, name: str) -> "Cgroup":
        return Cgroup([folder / name for folder in self.folders])

    def create(self) -> "Cgroup":
        for folder in self.folders:
            folder.mkdir(exist_ok=True)
            if folder.is_relative_to(CGROUPS / "cpuset"):
                for setting in ("cpuset.cpus", "cpuset.mems"):
                    (folder / setting).write_text((folder.parent / setting).read_text())
                (folder / "cgroup.clone_children").write_text("1")
        return self

    def counted(self) -> list[Path]:
        """Return the folders of the hierarchy `pids`, which every process of a sandbox is in."""
        return [folder for folder in self.folders if folder.is_relative_to(CGROUPS / "pids")]

    def members(self) -> list[int]:
        pids = []
        for folder in self.counted():
            for group, _children, _files in os.walk(folder):
                with suppress(OSError):  # A server removes cgroups of its own at any time.
                    pids += map(int, Path(group, "cgroup.procs").read_text().split())
        return pids

    def end(self) -> None:
        wait_until(self._kill_and_remove, f"the processes of {self.folders[:1]} to end")

    def _kill_and_remove(self) -> bool:
        for pid in self.members():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        for folder in self.folders:
            for group, _children, _files in os.walk(folder, topdown=False):
                with suppress(OSError):
                    os.rmdir(group)
        return not any(folder.exists() for folder in self.folders)
