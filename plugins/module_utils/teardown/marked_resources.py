"""Removes what carries a cluster's marks."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ..cluster.discovery import MARKED_KINDS
from ..engine.plan import AnyChange
from ..engine.queries import with_id
from ..model.marks import Part
from ..model.resources import (
    DnsRecord,
    FloatingIP,
    LoadBalancer,
    MarkerTag,
    Network,
    PlacementGroup,
    Port,
    Resource,
    Server,
    SshKey,
    Volume,
    Vpc,
)
from ..options.modules.cleanup import KEEP_ADDRESSES, KEEP_VOLUMES
from ..resources.floating_ip import release_reason
from .deletions import MARKED, DeletionPlan, attached_reason
from .firewalls import delete_marked_firewalls
from .network import remove_cluster_routes, remove_network


class MarkedResources(DeletionPlan):
    def delete_all(self, kind: type[Resource], needs: Iterable[AnyChange] = ()) -> list[AnyChange]:
        needs = list(needs)
        return [
            self.plan.delete(resource, MARKED, needs)
            for resource in self.unplanned(kind)
            if not self.keep_if_listed(resource)
        ]

    def servers_to_delete(self) -> list[Server]:
        return [server for server in self.state.owned_by(Server, self.cluster) if not self.keep_entry(server)]

    def delete_servers_and_load_balancers(self) -> None:
        """Balancers and servers, side by side, and their addresses and ports."""
        # The record goes first, so that it never points at an address that someone else can get.
        records = self.delete_all(DnsRecord)
        self.delete_all(LoadBalancer, records)
        early = self.state.capabilities.addresses_need_their_server
        if early:
            self._addresses(records, {server.id for server in self.servers_to_delete()})
        for server in self.unplanned(Server):
            if not self.keep_if_listed(server):
                addresses = [change for change in self.deleting(FloatingIP) if early and _target(change) == server.id]
                self.plan.delete(server, MARKED, [*self.delete_before_server[server.id], *addresses])
        self._addresses(records)
        self._ports()

    def delete_volumes_keys_and_firewalls(self) -> None:
        self._volumes()
        self._placement_groups()
        self.delete_all(SshKey)
        self.firewalls()

    def firewalls(self) -> None:
        delete_marked_firewalls(self)

    def routes(self, servers: Sequence[Server] = ()) -> None:
        remove_cluster_routes(self, servers)

    def network(self) -> None:
        remove_network(self)

    def delete_marker_tags(self) -> None:
        """They may be all that identifies something, so they go last, and only when nothing that they mark stays."""
        kept = [kept.resource for kept in self.plan.kept]
        ids, marks = {resource.id for resource in kept}, {resource.mark for resource in kept if resource.mark}
        needs = [change for change in self.plan.changes if not isinstance(change.resource, Network | Vpc)]
        balancers = {balancer.id for balancer in self.staying(self.state.all(LoadBalancer))}
        for marker_tag in self.unplanned(MarkerTag):
            if (
                marker_tag.marks & ids
                or marker_tag.mark in marks
                or (marker_tag.mark and marker_tag.mark.name in balancers)
            ):
                self.plan.keep(marker_tag, "it identifies a resource that is kept")
            elif not self.keep_if_listed(marker_tag):
                self.plan.delete(marker_tag, MARKED, needs)

    def refuse_if_any_is_unplanned(self) -> None:
        """Refuse the plan if it neither deletes nor keeps a marked resource, which would be left without a word.

        The one exception is a root disk whose server is deleted, because the cloud deletes it with that server.
        """
        deletions = self.plan.deletions
        for kind in MARKED_KINDS:
            for resource in self.unplanned(kind):
                if isinstance(resource, Volume) and _is_root_disk(resource) and resource.server_id in deletions:
                    continue
                cause = f"it has the mark of cluster {self.cluster!r}, but teardown would neither delete nor keep it"
                remedy = (
                    "This is a fault in slipway.cloud, so please report it. "
                    f"To continue, delete the resource by hand (its id is {resource.id}) and run again"
                )
                self.plan.refuse(resource.label, cause, remedy)

    def _addresses(self, records: list[AnyChange], to_delete: Iterable[str] = ()) -> None:
        deletions = self.plan.deletions
        to_delete = {*to_delete, *deletions}
        ports = {port.id: port for port in self.state.all(Port)}
        for ip in self.unplanned(FloatingIP):
            if self.keep_if_listed(ip, KEEP_ADDRESSES):
                continue
            port = ports.get(ip.target_id)
            holder = port.device_id if port else ip.target_id
            on_spare_port = port and not holder and port.belongs_to(self.cluster) and not self.keep_entry(port)
            if ip.target_id and holder not in to_delete and not on_spare_port:
                reason = attached_reason(self.state, holder or ip.target_id)
                (self.keep_on_request if holder in self.kept_ids else self.plan.keep)(ip, reason)
                continue
            # Neutron lets a server's address go at once. A balancer that will not go must stay reachable.
            is_free = port is not None and port.device_kind != "load_balancer"
            self.plan.delete(ip, release_reason(ip), [*records, None if is_free else deletions.get(holder)])

    def _ports(self) -> None:
        deletions = self.plan.deletions
        on_port = {_target(change): change for change in self.deleting(FloatingIP)}
        for port in self.unplanned(Port):
            if self.keep_if_listed(port):
                continue
            if port.device_id and port.device_id not in deletions:
                self.plan.keep(port, attached_reason(self.state, port.device_id))
            else:
                self.plan.delete(port, MARKED, [deletions.get(port.device_id), on_port.get(port.id)])
        for port in self._abandoned_ports():
            if not self.keep_if_listed(port):
                self.plan.delete(port, "it is on the cluster's network, and its load balancer no longer exists")

    def _abandoned_ports(self) -> list[Port]:
        state = self.state
        networks = {network.id: network for network in state.owned_by(Network, self.cluster)}
        balancers = {balancer.id for balancer in state.all(LoadBalancer)}
        suspects = [
            port
            for port in state.all(Port)
            if port.network_id in networks
            and port.device_kind == "load_balancer"
            and port.device_id not in balancers
            and not port.mark
            # Another project's balancer is not in our list.
            and state.capabilities.ccm.same_project(port, networks[port.network_id])
        ]
        # The two lists were read side by side, so the balancer may have come or gone in between. Look again.
        suspects = [port for port in suspects if not state.read(with_id(LoadBalancer, port.device_id))]
        present = state.with_details(suspects)
        self.vanished |= {port.id for port in suspects} - {port.id for port in present}
        return present

    def _volumes(self) -> None:
        deletions = self.plan.deletions
        for volume in self.unplanned(Volume):
            is_root = _is_root_disk(volume)
            if is_root and volume.server_id in deletions:
                continue  # a root disk goes with its server
            if self.keep_if_listed(volume, "" if is_root else KEEP_VOLUMES):
                continue
            if volume.server_id and volume.server_id not in deletions:
                self.plan.keep(volume, attached_reason(self.state, volume.server_id))
            else:
                self.plan.delete(
                    volume,
                    f"{MARKED}. Its data ({volume.size_gb} GB) cannot be recovered",
                    [deletions.get(volume.server_id)],
                )

    def _placement_groups(self) -> None:
        servers = self.state.owned_by(Server, self.cluster)
        for group in self.unplanned(PlacementGroup):
            if not self.keep_if_listed(group) and not self.blocked(group, self.staying(servers)):
                self.plan.delete(group, MARKED, self.deleting(Server))


def _is_root_disk(volume: Volume) -> bool:
    return volume.mark is not None and volume.mark.part == Part.ROOT_DISK


def _target(change: AnyChange) -> str:
    return change.resource.target_id if isinstance(change.resource, FloatingIP) else ""
