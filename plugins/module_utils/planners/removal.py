"""Removes what carries a cluster's marks. Each function adds to a plan, after the deletions that are already in it."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from ..core.account import Account
from ..core.errors import CloudError
from ..core.model import (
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
from ..core.plan import AnyChange, Plan

MARKED_KINDS: tuple[type[Resource], ...] = (
    DnsRecord,
    LoadBalancer,
    Server,
    FloatingIP,
    Port,
    Volume,
    PlacementGroup,
    SshKey,
    Firewall,
    Router,
    Subnet,
    Network,
    Vpc,
    Note,
)
_OURS = "it carries the cluster's mark"


@dataclass
class Removal:
    plan: Plan
    account: Account
    cluster: str
    keep: Collection[str] = ()

    def everything(self) -> None:
        self.account.expect(*MARKED_KINDS, RouterInterface)
        self.each(DnsRecord)
        balancers = self.each(LoadBalancer, list(self._deleting(DnsRecord)))
        # A balancer that names its servers may refuse to go while they do.
        targets_servers = self.account.can.balancer(None).targets_servers
        if self.account.can.addresses_need_their_server:
            self.addresses()
        servers = self.each(Server, [*(balancers if targets_servers else []), *self._deleting(FloatingIP)])
        self.addresses()
        self.ports()
        self.volumes()
        self.each(PlacementGroup, servers)
        self.each(SshKey)
        self.firewalls()
        self.network()
        self.notes()

    def spared(self, resource: Resource, *words: str) -> bool:
        """Whether the user's keep list has it, which is then noted in the plan."""
        address = resource.address if isinstance(resource, FloatingIP | LoadBalancer) else ""
        found = next((word for word in (resource.id, address, *words) if word and word in self.keep), None)
        if found:
            self.plan.keep(resource, f"the keep list has {found}")
        return found is not None

    def each(self, kind: type[Resource], needs: Iterable[AnyChange] = ()) -> list[AnyChange]:
        needs = list(needs)
        return [self.plan.delete(one, _OURS, needs) for one in self._left(kind) if not self.spared(one)]

    def addresses(self) -> None:
        can = self.account.can
        deletions = self.plan.deletions
        ours = {one.id for kind in (Server, LoadBalancer) for one in self.account.ours(kind, self.cluster)}
        doomed = (ours - set(self.keep)) | deletions.keys()
        ports = {port.id: port for port in self.account.all(Port)} if can.ports else {}
        for ip in self._left(FloatingIP):
            if not isinstance(ip, FloatingIP) or self.spared(ip, "floating_ips"):
                continue
            port = ports.get(ip.target_id)
            holder = port.device_id if port else ip.target_id
            on_spare_port = port and not holder and port.mark and port.mark.cluster == self.cluster
            if ip.target_id and holder not in doomed and not on_spare_port:
                self.plan.keep(ip, f"it now serves {holder or ip.target_id}, which is not being deleted")
                continue
            # Neutron lets an address go while it is attached, so there is nothing to wait for.
            needs = [] if can.ports else [deletions.get(holder)]
            self.plan.delete(ip, f"release {ip.address}, which cannot be had back", needs)

    def ports(self) -> None:
        if not self.account.can.ports:
            return
        deletions = self.plan.deletions
        networks = {network.id for network in self.account.ours(Network, self.cluster)}
        balancers = {balancer.id for balancer in self.account.all(LoadBalancer)}
        on_port = {ip.target_id: deletions.get(ip.id) for ip in self.account.all(FloatingIP)}
        for port in self.account.all(Port):
            if port.mark and port.mark.cluster == self.cluster and not self.spared(port):
                if port.device_id and port.device_id not in deletions:
                    self.plan.keep(port, f"it serves {port.device_id}, which is not being deleted")
                else:
                    self.plan.delete(port, _OURS, [deletions.get(port.device_id), on_port.get(port.id)])
            elif (
                port.network_id in networks and port.device_kind == "load_balancer" and port.device_id not in balancers
            ):
                self.plan.delete(port, "a load balancer that does not exist left it on the cluster's network")

    def volumes(self) -> None:
        deletions = self.plan.deletions
        for volume in self.account.ours(Volume, self.cluster):
            is_root = volume.mark is not None and volume.mark.part == "root"
            if (is_root and volume.server_id) or self.spared(volume, "" if is_root else "group_volumes"):
                continue  # a root disk goes with its server
            if volume.server_id and volume.server_id not in deletions:
                self.plan.keep(volume, f"it is attached to {volume.server_id}, which is not being deleted")
            else:
                self.plan.delete(volume, f"{volume.size_gb} GB, with its data", [deletions.get(volume.server_id)])

    def firewalls(self) -> None:
        deletions = self.plan.deletions
        for firewall in self.account.ours(Firewall, self.cluster):
            if self.spared(firewall):
                continue
            users = self._users_of(firewall)
            if not self._blocked(firewall, [one for one in users if not self._is_going(one, deletions)]):
                self.plan.delete(firewall, _OURS, [self._deletion_of(one, deletions) for one in users])

    def network(self) -> None:
        self.account.expect(Network, Subnet, Router, RouterInterface, Vpc, Port, FloatingIP)
        unlinked = self._router_interfaces()
        deletions = self.plan.deletions
        for network in self.account.ours(Network, self.cluster):
            subnets = [one for one in self.account.all(Subnet) if one.network_id == network.id]
            if network.default:
                self.plan.keep(network, "it is the region's default, which cannot be deleted")
            if network.default or any(self.spared(one) for one in (network, *subnets)):
                continue
            ports = [port for port in self.account.all(Port) if port.network_id == network.id]
            strangers = [port for port in ports if not self._is_going(port, deletions)]
            if self._blocked(network, [*strangers, *(one for one in subnets if one.mark is None)]):
                continue
            # The machines behind a balancer have ports here too, which do not say whose they are.
            needs = [*(self._deletion_of(port, deletions) for port in ports), *self._deleting(LoadBalancer), *unlinked]
            inner = [self.plan.delete(subnet, _OURS, needs) for subnet in subnets]
            self.plan.delete(network, _OURS, [*needs, *inner])
        deletions = self.plan.deletions
        for vpc in self.account.ours(Vpc, self.cluster):
            inside = [network for network in self.account.all(Network) if network.vpc_id == vpc.id]
            staying = [network for network in inside if network.id not in deletions]
            if not self.spared(vpc) and not self._blocked(vpc, staying):
                self.plan.delete(vpc, _OURS, [deletions[network.id] for network in inside])

    def notes(self) -> None:
        """They may be all that identifies something, so they go last, and only when nothing that they mark stays."""
        staying = {one.resource.mark for one in self.plan.kept if one.resource.mark}
        needs = [change for change in self.plan.changes if not isinstance(change.resource, Network | Vpc)]
        for note in self.account.ours(Note, self.cluster):
            if note.marks & {one.resource.id for one in self.plan.kept} or note.mark in staying:
                self.plan.keep(note, "it marks something that stays")
            elif not self.spared(note):
                self.plan.delete(note, _OURS, needs)

    def _router_interfaces(self) -> list[AnyChange]:
        account, deletions = self.account, self.plan.deletions
        ours = {one.id: one for one in account.ours(Subnet, self.cluster)}
        staying = {one.id for one in ours.values() if {one.id, one.network_id} & set(self.keep)}
        ports = {port.id: port for port in account.all(Port)}
        unlinked: dict[str, AnyChange] = {}
        for link in account.all(RouterInterface):
            if link.subnet_id not in ours or link.subnet_id in staying:
                continue
            behind = [ip for ip in account.all(FloatingIP) if _is_in(ports.get(ip.target_id), link.subnet_id)]
            frees = [deletions.get(ip.id) or self._deletion_of(ports[ip.target_id], deletions) for ip in behind]
            if not self._blocked(link, [ip for ip, change in zip(behind, frees, strict=True) if change is None]):
                routes = [change for change in self.plan.changes if change.resource.id == link.router_id]
                reason = "detaches the subnet from its router"
                unlinked[link.id] = self.plan.delete(
                    replace(link, name=ours[link.subnet_id].name), reason, [*frees, *routes]
                )
        for router in account.ours(Router, self.cluster):
            links = [link for link in account.all(RouterInterface) if link.router_id == router.id]
            if not self.spared(router) and not self._blocked(router, [one for one in links if one.id not in unlinked]):
                self.plan.delete(router, _OURS, [unlinked[link.id] for link in links])
        return list(unlinked.values())

    def _users_of(self, firewall: Firewall) -> list[Resource]:
        if self.account.can.ports:
            return [port for port in self.account.all(Port) if firewall.id in port.firewall_ids]
        if self.account.can.default_zone:
            return [server for server in self.account.all(Server) if firewall.id in server.firewall_ids]
        return list(self.account.ours(Server, self.cluster))

    def _left(self, kind: type[Resource]) -> list[Resource]:
        settled = {*self.plan.deletions, *(one.resource.id for one in self.plan.kept)}
        return [one for one in self.account.ours(kind, self.cluster) if one.id not in settled]

    def _deleting(self, kind: type[Resource]) -> list[AnyChange]:
        return [change for change in self.plan.deletions.values() if isinstance(change.resource, kind)]

    @staticmethod
    def _deletion_of(resource: Resource, deletions: dict[str, AnyChange]) -> AnyChange | None:
        """A port that the cloud made for a server or a balancer goes with it."""
        owner = resource.device_id if isinstance(resource, Port) and not resource.mark else ""
        return deletions.get(resource.id) or deletions.get(owner)

    def _is_going(self, resource: Resource, deletions: dict[str, AnyChange]) -> bool:
        is_service = isinstance(resource, Port) and resource.device_kind == "service"
        return is_service or self._deletion_of(resource, deletions) is not None

    def _blocked(self, resource: Resource, blockers: Collection[Resource]) -> bool:
        """What the user spared blocks without blame; anything else fails the run, once the rest is gone."""
        if not blockers:
            return False
        listed = ", ".join(_blocker(one) for one in list(blockers)[:10]) + (", ..." if len(blockers) > 10 else "")
        spared = {
            *self.keep,
            *(one.resource.id for one in self.plan.kept if one.reason.startswith(("the keep", "needed"))),
        }
        if all({one.id, *_holders(one)} & spared for one in blockers):
            self.plan.keep(resource, f"needed by {listed}")
            return True
        self.plan.keep(resource, f"blocked by {listed}")
        cause = f"it ({resource.id}) cannot be deleted while it is used by {listed}"
        self.plan.obstacles.append(CloudError(resource.label, cause, "Remove that, then run again"))
        return True


def _is_in(port: Port | None, subnet_id: str) -> bool:
    return port is not None and subnet_id in port.subnet_ids


def _holders(resource: Resource) -> list[str]:
    if isinstance(resource, Port):
        return [resource.device_id]
    return [resource.subnet_id] if isinstance(resource, RouterInterface) else []


def _blocker(resource: Resource) -> str:
    name = f" {resource.name!r}" if resource.name else ""
    owner = (
        f" of {resource.device_kind} {resource.device_id}" if isinstance(resource, Port) and resource.device_id else ""
    )
    return f"{resource.kind.replace('_', ' ')}{name} ({resource.id}){owner}"
