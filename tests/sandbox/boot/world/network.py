"""Network namespaces and their links.

The switch is a namespace with a bridge for each network, and with all the firewalls. Every server, router and load
balancer is a host: a namespace whose interfaces lead to those bridges. The operator's namespace is a host too.
"""

import os
import subprocess
from dataclasses import replace
from pathlib import Path

from tests.sandbox.boot.description import Interface
from tests.sandbox.boot.world import rulesets
from tests.sandbox.boot.world.processes import ENVIRONMENT, call, wait_until


class Namespace:
    """A network namespace, which a sleeping process keeps alive."""

    def __init__(self, *options: str) -> None:
        self._holder = subprocess.Popen(["unshare", "--net", *options, "sleep", "infinity"], env=ENVIRONMENT)
        self.pid = self._holder.pid
        self.enter = ("nsenter", f"--net=/proc/{self.pid}/ns/net")
        own = os.readlink("/proc/self/ns/net")
        wait_until(lambda: os.readlink(f"/proc/{self.pid}/ns/net") != own, "a new namespace", pause=0.002)
        self._ruleset = ""

    def ip(self, lines: list[str], *, check: bool = True) -> None:
        if lines:
            call(*self.enter, "ip", "-force", "-batch", "-", text="\n".join(lines) + "\n", check=check)

    def set(self, setting: str, value: int) -> None:
        call(*self.enter, "tee", Path("/proc/sys", setting), text=str(value))

    def load(self, ruleset: str) -> None:
        """Replace all rules of nftables in one step."""
        if ruleset != self._ruleset:
            call(*self.enter, "nft", "-f", "-", text=ruleset)
            self._ruleset = ruleset

    def end(self) -> None:
        self._holder.kill()
        self._holder.wait()


class Switch(Namespace):
    def __init__(self) -> None:
        super().__init__()
        self.set("net/bridge/bridge-nf-call-iptables", 1)
        self._bridges = set()

    def match(self, ports: dict[str, Interface]) -> None:
        self.load(rulesets.switch(ports))
        wanted = {rulesets.bridge_name(interface.network) for interface in ports.values()}
        self.ip([f"link delete {bridge}" for bridge in self._bridges ^ wanted], check=False)
        self._bridges &= wanted
        self.ip([f"link add {bridge} up type bridge mcast_snooping 0" for bridge in wanted - self._bridges])
        self._bridges = wanted


class Host(Namespace):
    def __init__(self, host_id: str, switch: Switch, *options: str) -> None:
        super().__init__(*options)
        self._id = host_id
        self._switch = switch
        self._links = {}

    def connect(self, interfaces: tuple[Interface, ...]) -> None:
        """Give the host these interfaces, addresses and default route, as the cloud's DHCP would."""
        wanted = {interface.name: replace(interface, firewall=None, other_sources=()) for interface in interfaces}
        if wanted == self._links:
            return
        kept = {name: old for name, old in self._links.items() if name in wanted and _same_link(old, wanted[name])}
        new = [interface for name, interface in wanted.items() if name not in kept]
        gone = [old for name, old in self._links.items() if name not in kept]
        self._unplug(gone + new)
        self._links = kept
        self._switch.ip([plug(self._id, interface, self.pid) for interface in new])
        removals, additions = [], ["link set lo up"]
        for name, interface in wanted.items():
            old = kept.get(name, interface)
            removals += [
                f"address delete {each} dev {name}" for each in old.addresses if each not in interface.addresses
            ]
            removals += [f"route delete default dev {name}"] if old.gateway != interface.gateway else []
            additions += [f"address replace {address} dev {name}" for address in interface.addresses]
            additions += [f"link set {name} up"]
            additions += [f"route replace default via {interface.gateway} dev {name} onlink"] * bool(interface.gateway)
        self.ip(removals, check=False)
        self.ip(additions)
        self._links = wanted

    def _unplug(self, interfaces: list[Interface]) -> None:
        self._switch.ip([f"link delete {rulesets.port_name(self._id, each)}" for each in interfaces], check=False)

    def end(self) -> None:
        self._unplug(list(self._links.values()))
        super().end()


def _same_link(old: Interface, new: Interface) -> bool:
    return (rulesets.mac_address(old), old.mtu) == (rulesets.mac_address(new), new.mtu)


def plug(host_id: str, interface: Interface, pid: int) -> str:
    """Return the switch's command that gives this interface to the namespace of a process."""
    return (
        f"link add {rulesets.port_name(host_id, interface)} mtu {interface.mtu} up"
        f" master {rulesets.bridge_name(interface.network)} type veth"
        f" peer name {interface.name} mtu {interface.mtu} address {rulesets.mac_address(interface)} netns {pid}"
    )
