"""Start, use and stop a local cloud whose servers boot."""

import ctypes
import fcntl
import json
import os
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from tests.sandbox.boot import image
from tests.sandbox.boot.cluster_file import cluster_file
from tests.sandbox.boot.description import MIRROR_ADDRESS
from tests.sandbox.boot.layout import ROOT, Layout
from tests.sandbox.boot.world.processes import Cgroup, call, last_lines, remove_tree, wait_until
from tests.sandbox.boot.world.servers import cgroup_name
from tests.sandbox.lab import ENVIRONMENT, Lab, LabError

START_TIMEOUT_SECONDS = 600
SERVER_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class Sandbox:
    """`with Sandbox(folder).start("scaleway") as sandbox:` stops it at the end of the block."""

    def __init__(self, folder: Path) -> None:
        self._layout = Layout(folder)
        self.folder = self._layout.folder
        self.cluster_file = self._layout.cluster_file
        self.private_key_file = self._layout.key

    def __enter__(self) -> Self:
        # If this process is killed, its end of the pipe closes, and the shell stops the sandbox.
        stop = [sys.executable, "-m", "tests.sandbox", "--folder", self.folder, "stop"]
        command = ["sh", "-c", 'read -r stopped || exec "$@"', "-", *stop]
        self._guard = subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, start_new_session=True)
        return self

    def __exit__(self, *_details: object) -> None:
        self.stop()
        self._guard.communicate(b"\n")

    def start(self, provider: str) -> Self:
        """Build the image if it is missing, and start an empty cloud in place of whatever ran in this folder."""
        try:
            image.ensure()
        except image.ImageError as error:
            raise LabError(str(error)) from None
        if provider == "openstack":
            Lab(self.folder / "openstack").install()  # The sealed network reaches no package index.
        self.stop()
        try:
            self._write_files(provider)
            self._start_watcher(provider)
        except BaseException:
            self.stop()
            raise
        return self

    def _write_files(self, provider: str) -> None:
        layout, state = self._layout, self._layout.state
        self.folder.mkdir(parents=True, exist_ok=True)
        if state.exists() and any(state.iterdir()):
            raise LabError(f"{state} holds files that are not a sandbox's. Choose another folder.")
        state.mkdir(mode=0o700, exist_ok=True)
        layout.mark.touch()
        for folder in (layout.servers, layout.volumes, layout.configuration, layout.logs, "bin", "etc", "sockets"):
            (state / folder).mkdir()
        (state / "bin/kubectl").symlink_to(image.current().program("kubectl"))
        (state / "etc/resolv.conf").write_text(f"nameserver {MIRROR_ADDRESS}\n")
        # Other sources of host names, such as systemd-resolved, would ask the machine's network.
        sources = re.sub(r"(?m)^hosts:.*", "hosts: files dns", Path("/etc/nsswitch.conf").read_text())
        (state / "etc/nsswitch.conf").write_text(sources)
        (state / "etc/ssh_config").write_text(f'UserKnownHostsFile "{state / "known_hosts"}"\n')
        call("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "sandbox", "-f", layout.key)
        layout.cluster_file.write_text(cluster_file(provider, layout.key))

    def _start_watcher(self, provider: str) -> None:
        layout = self._layout
        call("ip", "netns", "add", layout.name)
        command = [sys.executable, "-m", "tests.sandbox.boot.watcher", self.folder, provider]
        with layout.watcher_log.open("w") as log:
            watcher = subprocess.Popen(
                ["nsenter", f"--net={layout.namespace}", *command],
                cwd=ROOT,
                env=ENVIRONMENT,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        wait_until(lambda: layout.matched.exists() or watcher.poll() is not None, "the cloud", START_TIMEOUT_SECONDS)
        self.settle()
        cgroup = Cgroup.find(layout.name).counted()[0]
        arguments = map(str, (Path(__file__).with_name("run.sh"), layout.state, layout.namespace, cgroup))
        layout.run.write_text(f'#!/bin/sh\nexec bash {shlex.join(arguments)} "$@"\n')
        layout.run.chmod(0o755)

    def stop(self) -> None:
        """End and remove all that belongs to the sandbox in this folder, whatever state it is in."""
        layout = self._layout
        if not (layout.mark.exists() or layout.namespace.exists()):
            return
        if os.geteuid() != 0:
            raise LabError(f"The sandbox in {self.folder} has servers that boot. Only root can stop it.")
        layout.run.unlink(missing_ok=True)
        Cgroup.find(layout.name).end()
        if layout.namespace.exists():
            call("ip", "netns", "delete", layout.name)
        if layout.mark.exists():
            layout.cluster_file.unlink(missing_ok=True)
            for path in set(layout.state.iterdir()) - {layout.mark}:
                remove_tree(path)
            remove_tree(layout.state)

    def settle(self, seconds: float = 120) -> None:
        """Wait until the servers, firewalls and load balancers match what the cloud holds now."""
        layout, asked = self._layout, time.time_ns()

        def has_matched() -> bool:
            if not self._watcher_runs():
                raise LabError(f"The sandbox's watcher has stopped:\n{last_lines(layout.watcher_log)}")
            with suppress(FileNotFoundError):
                raise LabError(f"The sandbox's watcher cannot follow the cloud:\n{layout.watcher_error.read_text()}")
            return layout.matched.stat().st_mtime_ns >= asked

        wait_until(has_matched, "its watcher", seconds)

    def _watcher_runs(self) -> bool:
        with self._layout.watcher_lock.open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    def command(self, *command: str | Path) -> list[str]:
        """Return the command line that runs a command as the operator, for example for `subprocess.Popen`."""
        return [str(self._layout.run), *map(str, command)]

    def run(self, *command: str | Path, **options: Any) -> subprocess.CompletedProcess:
        """Run a command as the operator. The options are those of `subprocess.run`, and `check` is on by default."""
        return _run(self.command(*command), **options)

    def variables(self) -> dict[str, str]:
        """Return the environment that a command gets in the sandbox. It has the cloud's URL and credentials."""
        return dict(entry.split("=", 1) for entry in self.run("env", "-0").stdout.split("\0") if entry)

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Open this thread's new sockets in the sealed network. Connect by address: names do not resolve."""
        with open("/proc/thread-self/ns/net") as outside, self._layout.namespace.open() as inside:
            _enter(inside.fileno())
            try:
                yield
            finally:
                _enter(outside.fileno())

    def console_command(self, server: str, *command: str | Path) -> list[str]:
        """Return the command line that runs a command as root on a server, which is given by its name or its id."""
        inits = [pid for server_id in self._ids(server) for pid in self._inits(server_id)]
        if len(inits) != 1:
            raise LabError(f"{len(inits)} running servers have the name or the id {server}.")
        environment = ("env", "-i", f"PATH={SERVER_PATH}", "HOME=/root")
        return ["nsenter", f"--target={inits[0]}", "--all", *environment, *map(str, command)]

    def console(self, server: str, *command: str | Path, **options: Any) -> subprocess.CompletedProcess:
        """Run a command as root on a server, without its network or its firewall. The options are as for `run`."""
        return _run(self.console_command(server, *command), **options)

    def _ids(self, server: str) -> list[str]:
        names = self._layout.servers.glob("*/name")
        return [name.parent.name for name in names if server in (name.parent.name, name.read_text())]

    def _inits(self, server_id: str) -> list[int]:
        inits = []
        for pid in Cgroup.find(self._layout.name).child(cgroup_name(server_id)).members():
            with suppress(OSError):
                if re.search(r"(?ms)^Name:\tsystemd$.*^NSpid:\t\d+\t1$", Path(f"/proc/{pid}/status").read_text()):
                    inits.append(pid)
        return inits

    def strays(self) -> list[tuple[str, int]]:
        """Return the addresses and ports on the internet that servers have sent packets to, and that nobody has."""
        listing = call("nsenter", f"--net={self._layout.namespace}", "nft", "--json", "list set ip lab strays")
        elements = (each for item in json.loads(listing)["nftables"] for each in item.get("set", {}).get("elem", ()))
        return sorted(tuple(element["concat"]) for element in elements)


def _enter(namespace: int) -> None:
    if ctypes.CDLL(None, use_errno=True).setns(namespace, 0):  # os.setns needs Python 3.12.
        raise OSError(ctypes.get_errno(), "Cannot enter the network namespace")


def _run(command: list[str], *, check: bool = True, **options: Any) -> subprocess.CompletedProcess:
    defaults = {"capture_output": True, "text": True} | ({} if "input" in options else {"stdin": subprocess.DEVNULL})
    result = subprocess.run(command, check=False, **defaults | options)
    if check and result.returncode:
        raise LabError(f"{shlex.join(command)} ended with status {result.returncode}:\n{result.stdout}{result.stderr}")
    return result
