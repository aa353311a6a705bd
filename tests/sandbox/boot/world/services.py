"""The programs that serve the sealed network: the resolver, the mirror, the registry, HAProxy and sshd."""

import json
import signal
import socket
import subprocess
import sys

from tests.sandbox.boot import image
from tests.sandbox.boot.description import MIRROR_ADDRESS, MIRROR_NAME, Balancer, Bastion, Router
from tests.sandbox.boot.layout import ROOT, Layout
from tests.sandbox.boot.world import haproxy, rulesets
from tests.sandbox.boot.world.network import Host, Switch
from tests.sandbox.boot.world.processes import call, last_lines, spawn, wait_until
from tests.sandbox.lab import LabError

IN_TOOLS = 'mount --bind "$1" "$2/run" && shift && exec chroot "$@"'
# The servers' image has sshd. It needs /dev/null, and the bastion's user.
IN_IMAGE = """
mount --bind "$1" "$2/run"
mount --bind "$1/passwd" "$2/etc/passwd"
mount -t tmpfs none "$2/dev"
touch "$2/dev/null"
mount --bind /dev/null "$2/dev/null"
shift
exec chroot "$@"
"""
SSHD_SETTINGS = (
    *("HostKey=/run/host_key", "AuthorizedKeysFile=/run/keys", "AuthenticationMethods=publickey", "StrictModes=no"),
    *("PidFile=none", "MaxSessions=0", "MaxStartups=100", "AllowTcpForwarding=local"),
)
REGISTRY_PORT = 5000


class Service:
    def __init__(self, layout: Layout, name: str, *command: object) -> None:
        self._name, self._log = name, layout.logs / f"{name}.log"
        self.process: subprocess.Popen = spawn(*map(str, command), log=self._log)

    def check(self) -> None:
        if self.process.poll() is not None:
            raise LabError(f"The boot lab's {self._name} has stopped. The end of {self._log}:\n{last_lines(self._log)}")

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()


def in_tools(layout: Layout) -> tuple[object, ...]:
    """Return the start of a command that runs a program of the tools' root file system."""
    return ("unshare", "--mount", "sh", "-c", IN_TOOLS, "-", layout.configuration, image.current().tools)


class Mirror:
    """What mirror.test serves: DNS, files and images."""

    def __init__(self, layout: Layout) -> None:
        self._hosts = layout.configuration / "hosts"
        self._hosts.write_text("")
        registry = {
            "version": 0.1,
            "log": {"level": "warn"},
            "storage": {
                "filesystem": {"rootdirectory": "/srv/registry"},
                "maintenance": {"readonly": {"enabled": True}},
            },
            "http": {"addr": f"{MIRROR_ADDRESS}:{REGISTRY_PORT}"},
        }
        (layout.configuration / "registry.yml").write_text(json.dumps(registry))
        dnsmasq = (
            "dnsmasq --keep-in-foreground --conf-file=/dev/null --pid-file= --user=root --no-resolv --no-hosts"
            " --addn-hosts=/run/hosts --log-facility=- --log-queries --bind-interfaces --local=/#/"
            f" --listen-address={MIRROR_ADDRESS} --host-record={MIRROR_NAME},{MIRROR_ADDRESS}"
        )
        mirror = ("env", f"--chdir={ROOT}", sys.executable, "-m", "tests.sandbox.boot.mirror", MIRROR_ADDRESS)
        self._resolver = Service(layout, "resolver", *in_tools(layout), *dnsmasq.split())
        self._services = (
            self._resolver,
            Service(layout, "registry", *in_tools(layout), "docker-registry", "serve", "/run/registry.yml"),
            Service(layout, "mirror", *mirror, "--files", image.current().files),
        )

    def wait(self) -> None:
        wait_until(lambda: all(map(self._answers, (53, 80, REGISTRY_PORT))), "the mirror to start")

    def _answers(self, port: int) -> bool:
        self.check()
        with socket.socket() as probe:
            return probe.connect_ex((MIRROR_ADDRESS, port)) == 0

    def check(self) -> None:
        for service in self._services:
            service.check()

    def publish(self, records: tuple[tuple[str, str], ...]) -> None:
        text = "".join(f"{address} {name}\n" for name, address in records)
        if text != self._hosts.read_text():
            self._hosts.write_text(text)
            self._resolver.process.send_signal(signal.SIGHUP)


class RunningRouter:
    def __init__(self, router_id: str, layout: Layout, switch: Switch) -> None:
        self._layout, self._name = layout, f"bastion-{router_id}"
        self._folder = layout.configuration / self._name
        self._host = Host(router_id, switch)
        self._host.set("net/ipv4/ip_forward", 1)
        self._sshd: Service | None = None
        self._login: tuple[str, int, str] | None = None

    def match(self, router: Router) -> None:
        self._host.load(rulesets.router(router))
        self._host.connect(router.interfaces)
        bastion = router.bastion
        if bastion:
            (self._folder / "sshd").mkdir(parents=True, exist_ok=True)
            # sshd reads the keys at each login, and must never see half of them.
            (self._folder / "new_keys").write_text("".join(f"{key}\n" for key in bastion.keys))
            (self._folder / "new_keys").replace(self._folder / "keys")
        login = bastion and (bastion.address, bastion.port, bastion.user)
        if login != self._login:
            self._stop_sshd()
            self._sshd = bastion and self._start_sshd(bastion)
            self._login = login

    def _start_sshd(self, bastion: Bastion) -> Service:
        if not (self._folder / "host_key").exists():
            call("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self._folder / "host_key")
        users = {"sshd": image.SHIFT + 100, bastion.user: image.SHIFT + 1000}
        lines = (f"{name}:*:{number}:{number}::/:/usr/sbin/nologin\n" for name, number in users.items())
        (self._folder / "passwd").write_text("".join(lines))
        settings = (*SSHD_SETTINGS, f"ListenAddress={bastion.address}:{bastion.port}", f"AllowUsers={bastion.user}")
        in_image = ("unshare", "--mount", "sh", "-ec", IN_IMAGE, "-", self._folder, image.current().image)
        sshd = ("/usr/sbin/sshd", "-D", "-e", "-f", "/dev/null", *(f"-o{setting}" for setting in settings))
        return Service(self._layout, self._name, *self._host.enter, *in_image, *sshd)

    def check(self) -> None:
        if self._sshd:
            self._sshd.check()

    def _stop_sshd(self) -> None:
        if self._sshd:
            self._sshd.stop()

    def end(self) -> None:
        self._stop_sshd()
        self._host.end()


class RunningBalancer:
    def __init__(self, balancer_id: str, layout: Layout, switch: Switch) -> None:
        self._layout, self._name = layout, f"haproxy-{balancer_id}"
        self._host = Host(balancer_id, switch)
        self._configuration = ""
        #: The last one takes new connections. The others only finish theirs.
        self._services: list[Service] = []

    def match(self, balancer: Balancer) -> None:
        self._host.connect(balancer.interfaces)
        configuration = haproxy.configuration(balancer)
        if configuration == self._configuration:
            return
        if configuration:
            for certificate in {listener.certificate for listener in balancer.listeners} - {""}:
                if not (path := self._layout.configuration / haproxy.certificate_file(certificate)).exists():
                    path.write_text(certificate)
            # Each process reads its own file, since the next change may come before it has started.
            path = self._layout.configuration / f"{self._name}-{len(self._services)}.cfg"
            path.write_text(configuration)
            old = [service.process.pid for service in self._services if service.process.poll() is None]
            command = ("haproxy", "-db", "-f", f"/run/{path.name}", *(("-sf", *old) if old else ()))
            self._services.append(
                Service(self._layout, self._name, *self._host.enter, *in_tools(self._layout), *command)
            )
        else:
            self._stop_haproxy()
        self._configuration = configuration

    def check(self) -> None:
        if self._configuration:
            self._services[-1].check()

    def _stop_haproxy(self) -> None:
        for service in self._services:
            service.stop()

    def end(self) -> None:
        self._stop_haproxy()
        self._host.end()
