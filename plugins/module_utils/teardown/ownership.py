"""Decides whether what a controller made is one cluster's. The rules are in docs/teardown.md."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from ..cluster import networking
from ..cluster.discovery import cluster_servers, is_running
from ..cluster.membership import role_attribute
from ..engine.state import CloudState, resolve
from ..model.ccm import GENERIC_NAMES, CcmOwner
from ..model.resources import FloatingIP, LoadBalancer, Network, NetworkAttachment, Role, Server, Subnet
from ..options.modules.cleanup import CleanupOptions


@dataclass(frozen=True)
class OwnerCheck:
    is_ours: bool
    reason: str
    required_servers: tuple[str, ...] = ()  # the servers without which it could not be reached again


@dataclass
class Backends:
    servers: list[Server] = field(default_factory=list)
    gone: list[str] = field(default_factory=list)  # addresses on the cluster's own network that nothing holds
    unknown: list[str] = field(default_factory=list)


def shared_name_reason(ccm_owner: CcmOwner) -> str:
    """Return the reason to keep a resource whose cluster name may be that of another cluster."""
    return f"it was created for a cluster called {ccm_owner.cluster!r}, and other clusters may have that name too"


class Ownership:
    """It reads only what a verdict needs: where names settle everything, not even the servers."""

    def __init__(self, state: CloudState, want: CleanupOptions) -> None:
        self.state, self.want, self.ccm = state, want, state.capabilities.ccm
        self.name = want.kubernetes_name or want.cluster
        # These stand for the cluster on its own network, and prove nothing elsewhere.
        self.local_names = GENERIC_NAMES | {want.cluster, self.name}

    @cached_property
    def named_subnet(self) -> Subnet | None:
        return resolve(networking.subnets(self.state), self.want.subnet, "Subnet") if self.want.subnet else None

    @cached_property
    def cluster_subnets(self) -> dict[str, Subnet]:
        """The subnets that were made for the cluster, or the one that the user names. Never a region's default."""
        own = [subnet for subnet in networking.subnets(self.state) if subnet.belongs_to(self.want.cluster)]
        subnets = [self.named_subnet] if self.named_subnet else own
        return {subnet.id: subnet for subnet in subnets if subnet.id not in self._default_networks}

    @cached_property
    def _default_networks(self) -> set[str]:
        return (
            set()
            if not self.state.capabilities.first_network_is_default
            else {network.id for network in self.state.all(Network) if network.default}
        )

    @cached_property
    def _subnets_in_use(self) -> set[str]:
        """By the cluster's servers."""
        return {
            subnet_id
            for port in self.state.all(NetworkAttachment)
            if port.device_id in self.servers
            for subnet_id in port.subnet_ids
        }

    @cached_property
    def servers(self) -> dict[str, Server]:
        return {
            server.id: server for server in cluster_servers(self.state, self.want.cluster, self.want.kubernetes_name)
        }

    def is_named(self, ccm_owner: CcmOwner) -> bool:
        """Whether the marks give this cluster's own name, which needs nothing else to back it."""
        return self.name not in GENERIC_NAMES and (
            ccm_owner.cluster == self.name or (ccm_owner.cluster in GENERIC_NAMES and self.name in ccm_owner.other_tags)
        )

    def running_control_plane(self) -> list[Server]:
        kops, cluster = self.state.capabilities.kops, self.want.cluster

        def is_control_plane(server: Server) -> bool:
            if server.mark:
                return server.mark.cluster == cluster and server.mark.attributes.get("role") == role_attribute(
                    Role.CONTROL_PLANE
                )
            # A spelling that two clusters share is no evidence for a deletion, but is enough to hold one back.
            is_kops = kops.cluster(server) in (cluster, kops.spelling(cluster))
            return is_kops and kops.member(server).role is Role.CONTROL_PLANE

        return [server for server in self.state.all(Server) if is_running(server) and is_control_plane(server)]

    def check_owner(self, balancer: LoadBalancer, service: str = "") -> OwnerCheck | None:
        """None for one that has nothing to do with the cluster. `service` is the cluster's own that vouches for it."""
        ccm_owner = self.ccm.owner_of(balancer)
        if ccm_owner is None and not service:
            if not self.ccm.balancers_name_their_cluster and self._serves_us(balancer):
                return OwnerCheck(
                    False, "it has servers of the cluster as backends, but nothing shows that Kubernetes created it"
                )
            return None
        owner_check = self._check_owner(balancer, ccm_owner or CcmOwner(), service)
        is_related = (
            service or (ccm_owner and self._is_mentioned(ccm_owner)) or owner_check.is_ours or self._is_near(balancer)
        )
        return owner_check if is_related or (ccm_owner and self._may_be_left_over(balancer, ccm_owner)) else None

    def possible_backends(self, balancer: LoadBalancer) -> list[Server]:
        """The servers behind it. If the cloud does not show them, all the servers on its subnets."""
        if not self._hides_backends(balancer):
            return self.backends(balancer).servers
        subnets = self.ccm.subnets_of(balancer)
        near = {port.device_id for port in self.state.all(NetworkAttachment) if subnets.intersection(port.subnet_ids)}
        return [server for server in self.state.all(Server) if server.id in near or not subnets]

    def backends(self, balancer: LoadBalancer) -> Backends:
        state, found = self.state, Backends()
        servers = {server.id: server for server in state.all(Server)}
        by_id = state.capabilities.balancer(None).targets_servers
        holders = {key: key for key in servers} if by_id else self._holders(self.ccm.subnets_of(balancer))
        for backend in sorted({backend for listener in balancer.listeners for backend in listener.backends}):
            if server := servers.get(holders.get(backend, "")):
                found.servers.append(server)
            elif backend not in holders and self._is_cluster_address(balancer, backend):
                found.gone.append(backend)
            else:
                found.unknown.append(backend)
        return found

    def _check_owner(self, balancer: LoadBalancer, ccm_owner: CcmOwner, service: str) -> OwnerCheck:
        if objection := self._objection(balancer, ccm_owner, service):
            return OwnerCheck(False, objection)
        if self._hides_backends(balancer):
            others = [server.name for server in self.possible_backends(balancer) if server.id not in self.servers]
            if others:
                return OwnerCheck(
                    False, f"{ccm_owner.ambiguity}. One of them may be server {others[0]}, which is not in the cluster"
                )
        if not self.ccm.balancers_name_their_cluster:
            return self._check_owner_by_backends(balancer, self.is_named(ccm_owner), service)
        if self.is_named(ccm_owner) and not ccm_owner.ambiguity:
            return OwnerCheck(True, f"the Kubernetes cluster {self.name!r} created it for {ccm_owner.service}")
        if service and ccm_owner.service in ("", service):
            return OwnerCheck(True, f"it is the load balancer of the cluster's Service {service}")
        if not ccm_owner.cluster and not ccm_owner.users:
            return OwnerCheck(False, "its name, description and tags do not name a cluster")
        if balancer.subnet_id not in self.cluster_subnets:
            doubt = ccm_owner.ambiguity or shared_name_reason(ccm_owner)
            return OwnerCheck(False, f"{doubt}. It is not on the cluster's own network. {self._remedy(balancer)}")
        if self._has_neighbours(balancer.subnet_id) and (
            foreign_servers := self._foreign_servers(self.state.detailed(balancer))
        ):
            return OwnerCheck(False, f"its backend {foreign_servers[0]} is not one of the cluster's servers")
        return OwnerCheck(True, f"the Kubernetes cluster {ccm_owner.cluster!r} created it on the cluster's network")

    def _objection(self, balancer: LoadBalancer, ccm_owner: CcmOwner, service: str) -> str:
        others = sorted(ccm_owner.users - {ccm_owner.cluster})
        if not ccm_owner.made and not (service and not self.ccm.balancers_name_their_cluster):
            return "a Service uses it, but a person created or renamed it"
        if ccm_owner.conflict:
            return ccm_owner.conflict
        if ccm_owner.cluster not in self.local_names:
            shared = ", which shares it with this cluster" if self.name in ccm_owner.users else ""
            return f"it was created for the cluster {ccm_owner.cluster!r}{shared}"
        if others:
            return f"it is shared with the cluster {others[0]!r}"
        subnets = self.ccm.subnets_of(balancer)
        if self.named_subnet and self.named_subnet.id not in subnets:
            subnet_name = self.named_subnet.name or self.named_subnet.id
            return f"it is not on the subnet {subnet_name}, which the subnet option names"
        for subnet in networking.subnets(self.state) if ccm_owner.cluster != self.want.cluster else ():
            if subnet.id in subnets and subnet.mark and subnet.mark.cluster == ccm_owner.cluster:
                return f"it was created for the cluster {ccm_owner.cluster!r}, and is on the network of that cluster"
        return ""

    def _check_owner_by_backends(self, balancer: LoadBalancer, is_named: bool, service: str) -> OwnerCheck:
        backends = self.backends(balancer)
        ours = [server.id for server in backends.servers if server.id in self.servers]
        if is_named or service:
            foreign_servers = self._foreign_servers(balancer)
        else:
            foreign_servers = [
                *(server.name for server in backends.servers if server.id not in ours),
                *backends.unknown,
            ]
        if foreign_servers and not backends.servers:
            cause = (
                f"nothing shows which cluster it belongs to, and its backend {foreign_servers[0]} is not a known server"
            )
            return OwnerCheck(False, f"{cause}. {self._remedy(balancer)}")
        if foreign_servers:
            return OwnerCheck(False, f"its backend {foreign_servers[0]} is not one of the cluster's servers")
        if is_named:
            return OwnerCheck(True, f"the Kubernetes cluster {self.name!r} created it")
        subnets = self.ccm.subnets_of(balancer)
        is_on_cluster_subnet = bool(subnets) and subnets <= self.cluster_subnets.keys()
        if ours:
            # A balancer forgets a deleted server's id, but not its address.
            by_id = self.state.capabilities.balancer(None).targets_servers
            addresses = {backend for listener in balancer.listeners for backend in listener.backends}
            lasts = is_on_cluster_subnet and (
                by_id or all(self._is_cluster_address(balancer, address) for address in addresses)
            )
            required_servers = () if lasts else (min(ours),) if by_id else tuple(ours)
            return OwnerCheck(
                True, "Kubernetes created it, and all its backends are the cluster's servers", required_servers
            )
        if is_on_cluster_subnet:
            return OwnerCheck(
                True, "Kubernetes created it on the cluster's network, and it has no backend outside the cluster"
            )
        if service:
            return OwnerCheck(True, f"it is the load balancer of the cluster's Service {service}")
        cause = "nothing shows which cluster it belongs to. It has no backends, and is on a network that others may use"
        return OwnerCheck(False, f"{cause}. {self._remedy(balancer)}")

    def _remedy(self, balancer: LoadBalancer) -> str:
        """How to remove a balancer that nothing ties to a cluster."""
        alone = f"run the load_balancer module with name={balancer.id} adopt=true state=absent"
        subnet = next((subnet for subnet in networking.subnets(self.state) if subnet.id == balancer.subnet_id), None)
        if subnet and subnet.id in self._default_networks:
            why = "The subnet option does not help, because this is the region's default network"
            return f"{why}. If it belongs to this cluster, {alone}"
        if subnet is None or subnet.id in self.cluster_subnets:
            return f"If it belongs to this cluster, {alone}"
        return (
            f"If no other cluster uses the subnet {subnet.name or subnet.cidr!r}, run again with subnet={subnet.id} "
            f"(slipway_subnet for teardown.yml). To delete only this load balancer, {alone}"
        )

    def _may_be_left_over(self, balancer: LoadBalancer, ccm_owner: CcmOwner) -> bool:
        """Whether it may be the cluster's, although the servers that would prove it have been deleted."""
        if not ccm_owner.made or ccm_owner.cluster not in GENERIC_NAMES or self.named_subnet:
            return False
        subnets = self.ccm.subnets_of(balancer)
        known = self.cluster_subnets.keys() | self._subnets_in_use
        if subnets and known and not subnets & known:
            return False
        owners = {
            subnet.mark.cluster for subnet in networking.subnets(self.state) if subnet.id in subnets and subnet.mark
        }
        return owners <= {self.want.cluster} and not self.backends(self.state.detailed(balancer)).servers

    def _hides_backends(self, balancer: LoadBalancer) -> bool:
        """Where marks name no cluster, this is the only doubt that a claim can have."""
        return not self.ccm.balancers_name_their_cluster and bool((self.ccm.owner_of(balancer) or CcmOwner()).ambiguity)

    def _foreign_servers(self, balancer: LoadBalancer) -> list[str]:
        """The servers behind it that are not the cluster's.

        Unmarked ones pass only for a cluster whose servers cannot be told, and only while none of the rest has gone.
        """
        backends = self.backends(balancer)
        is_built = any(subnet.belongs_to(self.want.cluster) for subnet in networking.subnets(self.state))
        can_tell = self.servers or is_built or backends.gone or backends.unknown
        return [
            server.name
            for server in backends.servers
            if server.id not in self.servers
            and (can_tell or server.mark or self.state.capabilities.kops.cluster(server))
        ]

    def _holders(self, subnet_ids: Iterable[str]) -> dict[str, str]:
        """Who has each address that can be reached from these subnets. Private ones repeat from network to network."""
        state, subnet_ids = self.state, set(subnet_ids)
        state.prefetch(NetworkAttachment, FloatingIP)
        networks = {subnet.network_id for subnet in networking.subnets(state) if subnet.id in subnet_ids}
        devices = {port.id: port.device_id for port in state.all(NetworkAttachment)}
        holders = {server.public_ip: server.id for server in state.all(Server)}
        holders |= {ip.address: devices.get(ip.target_id, ip.target_id) for ip in state.all(FloatingIP)}
        for port in state.all(NetworkAttachment):
            if port.network_id in networks:
                holders |= dict.fromkeys((port.address, *port.addresses), port.device_id)
        return holders

    def _is_cluster_address(self, balancer: LoadBalancer, address: str) -> bool:
        subnets = self.ccm.subnets_of(balancer) & self.cluster_subnets.keys()
        return any(networking.contains(self.cluster_subnets[subnet_id].cidr, address) for subnet_id in subnets)

    def _has_neighbours(self, subnet_id: str) -> bool:
        ports = [port for port in self.state.all(NetworkAttachment) if subnet_id in port.subnet_ids]
        return any(port.device_kind == "server" and port.device_id not in self.servers for port in ports)

    def _is_mentioned(self, ccm_owner: CcmOwner) -> bool:
        return self.name in (ccm_owner.cluster, *ccm_owner.users, *ccm_owner.other_tags)

    def _is_near(self, balancer: LoadBalancer) -> bool:
        """Whether someone who looks for the cluster's balancers would wonder about this one."""
        subnets = self.ccm.subnets_of(balancer)
        ccm_owner = self.ccm.owner_of(balancer) or CcmOwner()
        if subnets & self.cluster_subnets.keys() or (self.named_subnet and self.named_subnet.id in subnets):
            return True
        if not self.ccm.balancers_name_their_cluster and self._serves_us(balancer):
            return True
        is_idle = not any(listener.backends for listener in balancer.listeners)
        return ccm_owner.cluster in self.local_names and is_idle and bool(subnets & self._subnets_in_use)

    def _serves_us(self, balancer: LoadBalancer) -> bool:
        return any(server.id in self.servers for server in self.backends(balancer).servers)
