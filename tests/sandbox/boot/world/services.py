"""The programs that serve the sealed network: the resolver, the mirror, the registry and HAProxy."""

import json
import re
import signal
import socket
import subprocess
import sys

from tests.sandbox.boot import image
from tests.sandbox.boot.description import MIRROR_ADDRESS, MIRROR_NAME, Balancer, Listener
from tests.sandbox.boot.layout import ROOT, Layout
from tests.sandbox.boot.world.network import Host, Switch
from tests.sandbox.boot.world.processes import last_lines, spawn, wait_until
from tests.sandbox.lab import LabError

IN_TOOLS = 'mount --bind "$1" "$2/run" && shift && exec chroot "$@"'
REGISTRY_PORT = 5000


class Service:
    def __init__(self, layout: Layout, name: str, *command: object) -> None:
        self._name, self._log = name, layout.logs / f"{name}.log"
        self.process: subprocess.Popen = spawn(*map(str, command), log=self._log)

    def check(self) -> None:
        if self.process.poll() is not None:
            raise LabError(f"The boot lab's {self._name} has stopped. The end of {self._log}:\n{last_lines(self._log)}")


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


class RunningBalancer:
    def __init__(self, balancer_id: str, layout: Layout, switch: Switch) -> None:
        self._layout, self._name = layout, f"haproxy-{balancer_id}"
        self._host = Host(balancer_id, switch)
        self._configuration = ""
        #: The last one takes new connections. The others only finish theirs.
        self._services: list[Service] = []

    def match(self, balancer: Balancer) -> None:
        self._host.connect(balancer.interfaces)
        configuration = haproxy_configuration(balancer)
        if configuration == self._configuration:
            return
        if configuration:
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
            service.process.kill()
            service.process.wait()

    def end(self) -> None:
        self._stop_haproxy()
        self._host.end()


def haproxy_configuration(balancer: Balancer) -> str:
    if not (balancer.listeners and balancer.addresses):
        return ""
    lines = ["global", "maxconn 2000", "nbthread 1", "defaults", "mode tcp", "timeout connect 5s"]
    lines += ["retries 3", "option redispatch 1"]
    for listener in balancer.listeners:
        lines += [f"listen port-{listener.port}", *(f"bind {ip}:{listener.port}" for ip in balancer.addresses)]
        lines += _listener(listener)
    return "\n".join(lines) + "\n"


def _listener(listener: Listener) -> list[str]:
    lines = [f"timeout {side} {listener.idle_ms}" for side in ("client", "server")]
    for rule in listener.clients:
        action = "accept" if rule.accept else "reject"
        lines += [f"tcp-request connection {action} if {{ src {peer} }}" for peer in rule.peers]
    options = ("", " send-proxy", " send-proxy-v2")[listener.proxy_protocol]
    if check := listener.check:
        options += f" check inter {check.interval_ms} rise {check.rise} fall {check.fall}"
        options += f" port {check.port}" if check.port else ""
        options += " check-ssl verify none" if check.protocol == "https" else ""
        lines.append(f"timeout check {check.timeout_ms}")
        if check.protocol != "tcp":
            path = re.sub(r"""[\s#'"\\]""", lambda found: f"%{ord(found[0]):02X}", check.path)
            lines += [f"option httpchk GET {path}", f"http-check expect status {check.statuses}"]
    return lines + [f"server {ip}:{port} {ip}:{port}{options}" for ip, port in listener.backends]
