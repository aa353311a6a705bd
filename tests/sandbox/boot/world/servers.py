"""Servers, their root disks and their volumes."""

import json
import logging
import os
import signal
import subprocess
from pathlib import Path

from tests.sandbox.boot import image
from tests.sandbox.boot.description import Server, Volume
from tests.sandbox.boot.layout import Layout, digest
from tests.sandbox.boot.world.network import Host, Switch
from tests.sandbox.boot.world.processes import Cgroup, call, last_lines, remove_tree, spawn
from tests.sandbox.lab import LabError

POWER_ON = Path(__file__).with_name("power_on.sh")
# When process 1 of a PID namespace reboots or halts, the kernel reports that one of these signals has killed it.
REBOOTED = (-signal.SIGHUP, 128 + signal.SIGHUP)
HALTED = (0, -signal.SIGINT, 128 + signal.SIGINT)
# The interfaces are configured from outside the server.
MASKED_UNITS = ("systemd-networkd.service", "systemd-networkd.socket", "systemd-networkd-wait-online.service")


def give_to_server(*paths: Path) -> None:
    for path in paths:
        os.lchown(path, image.SHIFT, image.SHIFT)


def cgroup_name(server_id: str) -> str:
    return f"server-{digest(server_id)}"


class Machine:
    """One server of the cloud, whether it runs or not."""

    def __init__(self, server_id: str, layout: Layout, switch: Switch, cgroup: Cgroup) -> None:
        self.folder = layout.servers / server_id
        self._switch = switch
        self._cgroup = cgroup.child(cgroup_name(server_id))
        self._log = self.folder / "console.log"
        self._host: Host | None = None
        self._init: subprocess.Popen | None = None
        self._rebuilds: int | None = None
        #: The cloud's count of restarts at the last start, or None if the cloud has stopped the server since.
        self._restarts: int | None = None

    def needs_new_disk(self, server: Server) -> bool:
        return server.running and server.rebuilds != self._rebuilds

    def make_disk(self, server: Server) -> None:
        self.end()
        for name in ("upper/etc/systemd/system", "work", "disk/by-id"):
            (self.folder / name).mkdir(parents=True)
        # /var is a plain folder, because containerd cannot keep its overlays on an overlay.
        call("cp", "-a", "--reflink=auto", image.current().image / "var", self.folder / "var")
        (self.folder / "var/lib/lab-volumes").mkdir(exist_ok=True)
        for unit in MASKED_UNITS:
            (self.folder / "upper/etc/systemd/system" / unit).symlink_to("/dev/null")
        for name, content in seed(server).items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(content)
        (self.folder / "name").write_text(server.name)
        self._log.touch()
        new = ("upper", "work", "disk", "var/lib/cloud", "var/lib/lab-volumes", self._log)
        call("chown", "-hR", f"{image.SHIFT}:{image.SHIFT}", *(self.folder / name for name in new))
        self._rebuilds = server.rebuilds

    def match(self, server: Server) -> None:
        if self._restarts is not None and not (server.running and server.restarts == self._restarts):
            self.power_off()
        if server.running and self._restarts is None:
            self._power_on(server)
        if self._host:
            self._host.connect(server.interfaces)

    def has_rebooted(self) -> bool:
        """Tell whether the server has asked for a reboot. One that has halted stays off until the cloud starts it."""
        status = self._init.poll() if self._init else None
        if status in REBOOTED:
            self.power_off()
        elif status in HALTED:
            self._end_processes()
        elif status is not None:
            raise LabError(f"A server ended with status {status}. The end of {self._log}:\n{last_lines(self._log)}")
        return status in REBOOTED

    def _power_on(self, server: Server) -> None:
        logging.info("Starting %s (%s).", server.name, server.id)
        self._end_processes()
        resolvers = self.folder / "upper/etc/resolv.conf"
        resolvers.unlink(missing_ok=True)
        resolvers.write_text("".join(f"nameserver {address}\n" for address in server.resolvers))
        give_to_server(resolvers)
        self._host = Host(server.id, self._switch, "--user")
        for name in ("uid_map", "gid_map"):
            Path(f"/proc/{self._host.pid}/{name}").write_text(f"0 {image.SHIFT} 65536")
        self._host.connect(server.interfaces)
        for folder in self._cgroup.create().folders:
            give_to_server(folder, folder / "cgroup.procs")
        arguments = (image.current().image, self.folder, str(self._host.pid), server.name[:64], *self._cgroup.folders)
        self._init = spawn("unshare", "--mount", "bash", POWER_ON, *arguments, log=self._log)
        self._restarts = server.restarts

    def _end_processes(self) -> None:
        if self._init:
            logging.info("Stopping %s.", self.folder.name)
            self._init.kill()
            self._init.wait()
        self._cgroup.end()
        if self._host:
            self._host.end()
        self._init = self._host = None

    def power_off(self) -> None:
        self._end_processes()
        self._restarts = None

    def end(self) -> None:
        self.power_off()
        self._rebuilds = None
        remove_tree(self.folder)


def seed(server: Server) -> dict[str, bytes]:
    """Return the files from which cloud-init learns what a cloud's image and metadata service would tell it."""
    metadata = {
        "instance-id": f"{server.id}-{server.rebuilds}",
        "local-hostname": server.name,
        "public-keys": list(server.keys),
    }
    user = {"name": server.user, "lock_passwd": True, "shell": "/bin/bash", "sudo": ["ALL=(ALL) NOPASSWD:ALL"]}
    settings = {"network": {"config": "disabled"}, "users": [], "disable_root": False}
    if server.user != "root":
        settings |= {"users": ["default"], "disable_root": True, "system_info": {"default_user": user}}
    return {
        "var/lib/cloud/seed/nocloud/meta-data": json.dumps(metadata).encode(),
        "var/lib/cloud/seed/nocloud/user-data": server.user_data,
        "upper/etc/cloud/cloud.cfg.d/zz-cloud.cfg": json.dumps(settings).encode(),
    }


class Volumes:
    """Each volume is a folder with a sparse file `disk`. Attaching moves the folder into the server's /var."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._volumes: dict[str, Volume] = {}

    def _folder(self, volume: Volume) -> Path:
        if volume.server_id:
            return self._layout.servers / volume.server_id / "var/lib/lab-volumes" / volume.id
        return self._layout.volumes / volume.id

    def _link(self, volume: Volume) -> Path:
        return self._layout.servers / volume.server_id / "disk/by-id" / volume.device

    def match(self, volumes: list[Volume]) -> None:
        wanted = {volume.id: volume for volume in volumes}
        for old in [old for old in self._volumes.values() if old != wanted.get(old.id)]:
            if old.server_id:
                self._link(old).unlink(missing_ok=True)
            if old.id not in wanted:
                remove_tree(self._folder(old))
                del self._volumes[old.id]
        for volume in volumes:
            old, folder = self._volumes.get(volume.id), self._folder(volume)
            if volume == old:
                continue
            if old:
                self._folder(old).rename(folder)
            else:
                folder.mkdir()
                (folder / "disk").touch()
                give_to_server(folder, folder / "disk")
            self._volumes[volume.id] = volume
            os.truncate(folder / "disk", volume.size_bytes)
            if volume.server_id:
                self._link(volume).symlink_to(f"/var/lib/lab-volumes/{volume.id}/disk")
