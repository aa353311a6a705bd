"""Make the sealed network match a Description."""

import os
from dataclasses import replace
from pathlib import Path

from tests.sandbox.boot.description import (
    ANYWHERE,
    INTERNET,
    INTERNET_GATEWAY,
    MIRROR_ADDRESS,
    OPERATOR_ADDRESS,
    OTHER_ADDRESS,
    PUBLIC_RANGES,
    Description,
    Interface,
)
from tests.sandbox.boot.layout import Layout
from tests.sandbox.boot.world import rulesets
from tests.sandbox.boot.world.network import Switch, plug
from tests.sandbox.boot.world.processes import Cgroup, call
from tests.sandbox.boot.world.servers import Machine, Volumes
from tests.sandbox.boot.world.services import Mirror, RunningBalancer, RunningRouter

OPERATOR = "operator"
OPERATOR_INTERFACE = Interface(
    "eth0",
    INTERNET,
    tuple(f"{ip}/32" for ip in (OPERATOR_ADDRESS, OTHER_ADDRESS, MIRROR_ADDRESS, INTERNET_GATEWAY)),
    other_sources=ANYWHERE,
)


class World:
    """The caller's network namespace becomes the operator's host, and the router of the internet."""

    def __init__(self, layout: Layout, cgroup: Cgroup) -> None:
        self._layout, self._cgroup = layout, cgroup
        self._switch = Switch()
        self._switch.match(_ports(Description()))
        self._switch.ip([plug(OPERATOR, OPERATOR_INTERFACE, os.getpid())])
        for setting, value in {"ip_forward": 1, "conf/all/send_redirects": 0, "conf/eth0/send_redirects": 0}.items():
            Path("/proc/sys/net/ipv4", setting).write_text(str(value))
        lines = ["link set lo up", "link set eth0 up"]
        lines += [f"address add {address} dev eth0" for address in OPERATOR_INTERFACE.addresses]
        lines += [f"route add {cidr} dev eth0 src {OPERATOR_ADDRESS}" for cidr in PUBLIC_RANGES]
        call("ip", "-batch", "-", text="\n".join(lines))
        call("nft", "-f", "-", text=rulesets.internet())
        self.mirror = Mirror(layout)
        self._volumes = Volumes(layout)
        self._machines: dict[str, Machine] = {}
        self._routers: dict[str, RunningRouter] = {}
        self._balancers: dict[str, RunningBalancer] = {}
        self._matched: Description | None = Description()

    def match(self, wanted: Description) -> None:
        if wanted != self._matched:
            self._apply(wanted)
        for machine in self._machines.values():
            if machine.has_rebooted():
                self._apply(wanted)
        for service in (self.mirror, *self._routers.values(), *self._balancers.values()):
            service.check()

    def _apply(self, wanted: Description) -> None:
        self._matched = None
        # The firewalls come first, so that no server is reachable without its own.
        self._switch.match(_ports(wanted))
        self._match_routers(wanted)
        self._match_balancers(wanted)
        self._match_servers(wanted)
        self.mirror.publish(wanted.records)
        call("ip", "neighbour", "flush", "dev", "eth0")  # A public address may have moved.
        self._matched = wanted

    def _match_routers(self, wanted: Description) -> None:
        _end_others(self._routers, wanted.routers)
        for router in wanted.routers:
            if router.id not in self._routers:
                self._routers[router.id] = RunningRouter(router.id, self._layout, self._switch)
            self._routers[router.id].match(router)

    def _match_balancers(self, wanted: Description) -> None:
        _end_others(self._balancers, wanted.balancers)
        for balancer in wanted.balancers:
            if balancer.id not in self._balancers:
                self._balancers[balancer.id] = RunningBalancer(balancer.id, self._layout, self._switch)
            self._balancers[balancer.id].match(balancer)

    def _match_servers(self, wanted: Description) -> None:
        for server in wanted.servers:
            if server.id not in self._machines:
                self._machines[server.id] = Machine(server.id, self._layout, self._switch, self._cgroup)
        blank = [server for server in wanted.servers if self._machines[server.id].needs_new_disk(server)]
        with_disk = {server.id for server in wanted.servers if self._machines[server.id].folder.exists()}
        # A volume must leave a root disk before that is deleted.
        self._attach(wanted, with_disk - {server.id for server in blank})
        _end_others(self._machines, wanted.servers)
        for server in blank:
            self._machines[server.id].make_disk(server)
        self._attach(wanted, with_disk | {server.id for server in blank})
        for server in wanted.servers:
            self._machines[server.id].match(server)

    def _attach(self, wanted: Description, server_ids: set[str]) -> None:
        self._volumes.match(
            [volume if volume.server_id in server_ids else replace(volume, server_id=None) for volume in wanted.volumes]
        )


def _ports(wanted: Description) -> dict[str, Interface]:
    hosts = {host.id: host.interfaces for host in (*wanted.servers, *wanted.routers, *wanted.balancers)}
    hosts[OPERATOR] = (OPERATOR_INTERFACE,)
    return {rulesets.port_name(host, interface): interface for host in hosts for interface in hosts[host]}


def _end_others(existing: dict, wanted: tuple) -> None:
    for host_id in existing.keys() - {host.id for host in wanted}:
        existing[host_id].end()
        del existing[host_id]
