"""Removes what carries a cluster's marks."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ..cluster.networking import belongs
from ..engine.plan import AnyChange
from ..model.capabilities import FirewallMode
from ..model.resources import (
    DnsRecord,
    Firewall,
    FloatingIP,
    LoadBalancer,
    Network,
    Note,
    PlacementGroup,
    Port,
    Resource,
    Router,
    RouterInterface,
    Server,
    SshKey,
    Subnet,
    Volume,
    Vpc,
)
from ..options.modules.cleanup import KEEP_ADDRESSES, KEEP_VOLUMES
from ..resources.floating_ip import released
from .deletions import MARKED, Sweep
from .network import leaving_subnets, remove_network
from .routes import leading_to, next_hops, remove_routes


class Removal(Sweep):
    def each(self, kind: type[Resource], needs: Iterable[AnyChange] = ()) -> list[AnyChange]:
        needs = list(needs)
        return [self.plan.delete(one, MARKED, needs) for one in self.undecided(kind) if not self.spared(one)]

    def doomed_servers(self) -> list[Server]:
        return [one for one in self.account.ours(Server, self.cluster) if not self.keep_entry(one)]

    def machines(self) -> None:
        """Balancers and servers, side by side, and their addresses and ports."""
        # The record goes first, so that it never points at an address that someone else can get.
        records = self.each(DnsRecord)
        self.each(LoadBalancer, records)
        early = self.account.can.addresses_need_their_server
        if early:
            self._addresses(records, {server.id for server in self.doomed_servers()})
        for server in self.undecided(Server):
            if not self.spared(server):
                addresses = [one for one in self.deleting(FloatingIP) if early and _target(one) == server.id]
                self.plan.delete(server, MARKED, [*self.witnessed[server.id], *addresses])
        self._addresses(records)
        self._ports()

    def belongings(self) -> None:
        self._volumes()
        self._placement_groups()
        self.each(SshKey)
        self.firewalls()

    def firewalls(self) -> None:
        for firewall in self.undecided(Firewall):
            users = self._users_of(firewall)
            if not self.spared(firewall) and not self.blocked(firewall, self.staying(users)):
                self.plan.delete(firewall, MARKED, map(self.removal_of, users))

    def routes(self, servers: Sequence[Server] = ()) -> None:
        """Those through the subnets that go, and to these servers on any other."""
        self.account.expect(Network, Subnet, Router, RouterInterface, Port)
        subnets = leaving_subnets(self)
        hops, by_subnet = next_hops(self.account, subnets, servers), next_hops(self.account, subnets, ())
        planned = {change.resource.id for change in self.plan.changes}
        for router in self.account.all(Router):
            change = None if router.id in planned else remove_routes(self.plan, router, hops[router.id])
            # On a shared subnet, only a server's address tells whose a route is.
            if change and leading_to(router, hops[router.id]) != leading_to(router, by_subnet[router.id]):
                for server in servers:
                    self.witnessed[server.id].append(change)

    def network(self) -> None:
        self.routes()
        remove_network(self)

    def notes(self) -> None:
        """They may be all that identifies something, so they go last, and only when nothing that they mark stays."""
        kept = [one.resource for one in self.plan.kept]
        ids, marks = {one.id for one in kept}, {one.mark for one in kept if one.mark}
        needs = [change for change in self.plan.changes if not isinstance(change.resource, Network | Vpc)]
        balancers = {one.id for one in self.staying(self.account.all(LoadBalancer))}
        for note in self.undecided(Note):
            if note.marks & ids or note.mark in marks or (note.mark and note.mark.name in balancers):
                self.plan.keep(note, "it marks something that stays")
            elif not self.spared(note):
                self.plan.delete(note, MARKED, needs)

    def _addresses(self, records: list[AnyChange], doomed: Iterable[str] = ()) -> None:
        can, deletions = self.account.can, self.plan.deletions
        doomed = {*doomed, *deletions}
        ports = {port.id: port for port in self.account.all(Port)} if can.ports else {}
        for ip in self.undecided(FloatingIP):
            if self.spared(ip, KEEP_ADDRESSES):
                continue
            port = ports.get(ip.target_id)
            holder = port.device_id if port else ip.target_id
            on_spare_port = port and not holder and belongs(port, self.cluster) and not self.keep_entry(port)
            if ip.target_id and holder not in doomed and not on_spare_port:
                reason = f"it now serves {holder or ip.target_id}, which is not being deleted"
                (self.excuse if holder in self.excused else self.plan.keep)(ip, reason)
                continue
            # Neutron lets a server's address go at once. A balancer that will not go must stay reachable.
            is_free = port is not None and port.device_kind != "load_balancer"
            self.plan.delete(ip, released(ip), [*records, None if is_free else deletions.get(holder)])

    def _ports(self) -> None:
        if not self.account.can.ports:
            return
        deletions = self.plan.deletions
        on_port = {_target(change): change for change in self.deleting(FloatingIP)}
        for port in self.undecided(Port):
            if self.spared(port):
                continue
            if port.device_id and port.device_id not in deletions:
                self.plan.keep(port, f"it serves {port.device_id}, which is not being deleted")
            else:
                self.plan.delete(port, MARKED, [deletions.get(port.device_id), on_port.get(port.id)])
        for port in self._abandoned_ports():
            if not self.spared(port):
                self.plan.delete(port, "a load balancer that does not exist left it on the cluster's network")

    def _abandoned_ports(self) -> list[Port]:
        account = self.account
        networks = {network.id: network for network in account.ours(Network, self.cluster)}
        balancers = {balancer.id for balancer in account.all(LoadBalancer)}
        suspects = [
            port
            for port in account.all(Port)
            if port.network_id in networks
            and port.device_kind == "load_balancer"
            and port.device_id not in balancers
            and not port.mark
            # Another project's balancer is not in our list.
            and account.can.evidence.same_project(port, networks[port.network_id])
        ]
        # The two lists were read side by side, so the balancer may have come or gone in between. Look again.
        suspects = [port for port in suspects if not account.find(LoadBalancer, port.device_id)]
        present = account.in_full(suspects)
        self.vanished |= {port.id for port in suspects} - {port.id for port in present}
        return present

    def _volumes(self) -> None:
        deletions = self.plan.deletions
        for volume in self.undecided(Volume):
            is_root = volume.mark is not None and volume.mark.part == "root"
            if is_root and volume.server_id in deletions:
                continue  # a root disk goes with its server
            if self.spared(volume, "" if is_root else KEEP_VOLUMES):
                continue
            if volume.server_id and volume.server_id not in deletions:
                self.plan.keep(volume, f"it is attached to {volume.server_id}, which is not being deleted")
            else:
                self.plan.delete(volume, f"{volume.size_gb} GB, with its data", [deletions.get(volume.server_id)])

    def _placement_groups(self) -> None:
        servers = self.account.ours(Server, self.cluster)
        for group in self.undecided(PlacementGroup):
            if not self.spared(group) and not self.blocked(group, self.staying(servers)):
                self.plan.delete(group, MARKED, self.deleting(Server))

    def _users_of(self, firewall: Firewall) -> list[Resource]:
        mode = self.account.can.firewalls
        if mode is FirewallMode.SELECTS_SERVERS:
            return list(self.account.ours(Server, self.cluster))
        if mode is FirewallMode.ON_PORTS:
            return [port for port in self.account.all(Port) if firewall.id in port.firewall_ids]
        return [server for server in self.account.all(Server) if firewall.id in server.firewall_ids]


def _target(change: AnyChange) -> str:
    return change.resource.target_id if isinstance(change.resource, FloatingIP) else ""
