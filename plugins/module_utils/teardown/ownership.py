"""Decides whether what a controller made is one cluster's. The rules are in docs/teardown.md."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from ..cluster import networking
from ..cluster.discovery import cluster_servers, is_running
from ..cluster.membership import role_fact
from ..engine.state import Account, resolve
from ..model.ccm import GENERIC_NAMES, Claim
from ..model.resources import FloatingIP, LoadBalancer, Network, Port, Role, Server, Subnet
from ..options.modules.cleanup import CleanupOptions


@dataclass(frozen=True)
class Verdict:
    is_ours: bool
    reason: str
    witnesses: tuple[str, ...] = ()  # the servers without which it could not be reached again


@dataclass
class Backends:
    servers: list[Server] = field(default_factory=list)
    gone: list[str] = field(default_factory=list)  # addresses on the cluster's own network that nothing holds
    unknown: list[str] = field(default_factory=list)


class Ownership:
    """It reads only what a verdict needs: where names settle everything, not even the servers."""

    def __init__(self, account: Account, want: CleanupOptions) -> None:
        self.account, self.want, self.evidence = account, want, account.can.evidence
        self.name = want.kubernetes_name or want.cluster
        # These stand for the cluster on its own network, and prove nothing elsewhere.
        self.local_names = GENERIC_NAMES | {want.cluster, self.name}

    @cached_property
    def named_subnet(self) -> Subnet | None:
        return resolve(networking.subnets(self.account), self.want.subnet, "Subnet") if self.want.subnet else None

    @cached_property
    def home(self) -> dict[str, Subnet]:
        """The subnets that were made for the cluster, or the one that the user names. Never a region's default."""
        own = [one for one in networking.subnets(self.account) if networking.belongs(one, self.want.cluster)]
        subnets = [self.named_subnet] if self.named_subnet else own
        return {one.id: one for one in subnets if one.id not in self._default_networks}

    @cached_property
    def _default_networks(self) -> set[str]:
        return set() if self.account.can.subnets else {one.id for one in self.account.all(Network) if one.default}

    @cached_property
    def _subnets_in_use(self) -> set[str]:
        """By the cluster's servers."""
        return {one for port in self.account.all(Port) if port.device_id in self.servers for one in port.subnet_ids}

    @cached_property
    def servers(self) -> dict[str, Server]:
        return {one.id: one for one in cluster_servers(self.account, self.want.cluster, self.want.kubernetes_name)}

    def is_named(self, claim: Claim) -> bool:
        """Whether the marks give this cluster's own name, which needs nothing else to back it."""
        return self.name not in GENERIC_NAMES and (
            claim.cluster == self.name or (claim.cluster in GENERIC_NAMES and self.name in claim.hints)
        )

    def running_control_plane(self) -> list[Server]:
        kops, cluster = self.account.can.kops, self.want.cluster

        def is_control_plane(server: Server) -> bool:
            if server.mark:
                return server.mark.cluster == cluster and server.mark.facts.get("role") == role_fact(Role.CONTROL_PLANE)
            # A spelling that two clusters share is no evidence for a deletion, but is enough to hold one back.
            is_kops = kops.cluster(server) in (cluster, kops.spelling(cluster))
            return is_kops and kops.member(server).role is Role.CONTROL_PLANE

        return [server for server in self.account.all(Server) if is_running(server) and is_control_plane(server)]

    def judge(self, balancer: LoadBalancer, service: str = "") -> Verdict | None:
        """None for one that has nothing to do with the cluster. `service` is the cluster's own that vouches for it."""
        claim = self.evidence.claim(balancer)
        if claim is None and not service:
            if not self.evidence.names_clusters and self._serves_us(balancer):
                return Verdict(False, "it serves the cluster, but nothing shows that a controller made it")
            return None
        verdict = self._judge(balancer, claim or Claim(), service)
        is_related = service or (claim and self._is_mentioned(claim)) or verdict.is_ours or self._is_near(balancer)
        return verdict if is_related or (claim and self._may_be_left_over(balancer, claim)) else None

    def possible_backends(self, balancer: LoadBalancer) -> list[Server]:
        """The servers behind it. If the cloud does not show them, all the servers on its subnets."""
        if not self._hides_backends(balancer):
            return self.backends(balancer).servers
        subnets = self.evidence.subnets_of(balancer)
        near = {port.device_id for port in self.account.all(Port) if subnets.intersection(port.subnet_ids)}
        return [server for server in self.account.all(Server) if server.id in near or not subnets]

    def backends(self, balancer: LoadBalancer) -> Backends:
        account, found = self.account, Backends()
        servers = {server.id: server for server in account.all(Server)}
        by_id = account.can.balancer(None).targets_servers
        holders = {key: key for key in servers} if by_id else self._holders(self.evidence.subnets_of(balancer))
        for backend in sorted({backend for listener in balancer.listeners for backend in listener.backends}):
            if server := servers.get(holders.get(backend, "")):
                found.servers.append(server)
            elif backend not in holders and self._is_home_address(balancer, backend):
                found.gone.append(backend)
            else:
                found.unknown.append(backend)
        return found

    def _judge(self, balancer: LoadBalancer, claim: Claim, service: str) -> Verdict:
        if objection := self._objection(balancer, claim, service):
            return Verdict(False, objection)
        if self._hides_backends(balancer):
            others = [one.name for one in self.possible_backends(balancer) if one.id not in self.servers]
            if others:
                return Verdict(False, f"{claim.doubt}, and {others[0]}, which is not the cluster's, may be one")
        if not self.evidence.names_clusters:
            return self._judge_by_backends(balancer, self.is_named(claim), service)
        if self.is_named(claim) and not claim.doubt:
            return Verdict(True, f"the controller of {self.name!r} made it for {claim.service}")
        if service and claim.service in ("", service):
            return Verdict(True, f"it is the balancer of the cluster's Service {service}")
        if not claim.cluster and not claim.users:
            return Verdict(False, "none of its marks names a cluster")
        if balancer.subnet_id not in self.home:
            doubt = claim.doubt or f"other clusters may be called {claim.cluster!r} too"
            return Verdict(False, f"{doubt}, and it is not on the cluster's own network. {self._remedy(balancer)}")
        if self._has_neighbours(balancer.subnet_id) and (strangers := self._strangers(self.account.detailed(balancer))):
            return Verdict(False, f"its backend {strangers[0]} is not one of the cluster's servers")
        return Verdict(True, f"the controller of {claim.cluster!r} made it on the cluster's network")

    def _objection(self, balancer: LoadBalancer, claim: Claim, service: str) -> str:
        others = sorted(claim.users - {claim.cluster})
        if not claim.made and not (service and not self.evidence.names_clusters):
            return "a person made or renamed it, and a Service only uses it"
        if claim.conflict:
            return claim.conflict
        if claim.cluster not in self.local_names:
            shared = ", which shares it with this one" if self.name in claim.users else ""
            return f"it is named for the cluster {claim.cluster!r}{shared}"
        if others:
            return f"it is shared with the cluster {others[0]!r}"
        subnets = self.evidence.subnets_of(balancer)
        if self.named_subnet and self.named_subnet.id not in subnets:
            return f"it is not on the subnet {self.want.subnet}"
        for subnet in networking.subnets(self.account) if claim.cluster != self.want.cluster else ():
            if subnet.id in subnets and subnet.mark and subnet.mark.cluster == claim.cluster:
                return f"it is on the network of the cluster {claim.cluster!r}, and named for that"
        return ""

    def _judge_by_backends(self, balancer: LoadBalancer, is_named: bool, service: str) -> Verdict:
        backends = self.backends(balancer)
        ours = [server.id for server in backends.servers if server.id in self.servers]
        if is_named or service:
            strangers = self._strangers(balancer)
        else:
            strangers = [*(one.name for one in backends.servers if one.id not in ours), *backends.unknown]
        if strangers and not backends.servers:
            cause = f"it names no cluster, and no server has its backend {strangers[0]}"
            return Verdict(False, f"{cause}. {self._remedy(balancer)}")
        if strangers:
            return Verdict(False, f"its backend {strangers[0]} is not one of the cluster's servers")
        if is_named:
            return Verdict(True, f"the controller of {self.name!r} made it")
        subnets = self.evidence.subnets_of(balancer)
        is_home = bool(subnets) and subnets <= self.home.keys()
        if ours:
            # A balancer forgets a deleted server's id, but not its address.
            by_id = self.account.can.balancer(None).targets_servers
            addresses = {backend for listener in balancer.listeners for backend in listener.backends}
            lasts = is_home and (by_id or all(self._is_home_address(balancer, one) for one in addresses))
            witnesses = () if lasts else (min(ours),) if by_id else tuple(ours)
            return Verdict(True, "a controller made it, and all its backends are the cluster's servers", witnesses)
        if is_home:
            return Verdict(True, "a controller made it on the cluster's network, and no stranger is behind it")
        if service:
            return Verdict(True, f"it is the balancer of the cluster's Service {service}")
        cause = "it names no cluster, has no backend, and is on a network that others may use"
        return Verdict(False, f"{cause}. {self._remedy(balancer)}")

    def _remedy(self, balancer: LoadBalancer) -> str:
        """How to remove a balancer that nothing ties to a cluster."""
        alone = f"run the load_balancer module with name={balancer.id} adopt=true state=absent"
        subnet = next((one for one in networking.subnets(self.account) if one.id == balancer.subnet_id), None)
        if subnet and subnet.id in self._default_networks:
            why = "The subnet option cannot prove whose it is, because it is on the region's default network"
            return f"{why}. If it belongs to this cluster, {alone}"
        if subnet is None or subnet.id in self.home:
            return f"If it belongs to this cluster, {alone}"
        return (
            f"If no other cluster uses the subnet {subnet.name or subnet.cidr!r}, run again with subnet={subnet.id} "
            f"(slipway_subnet for teardown.yml). To delete only this load balancer, {alone}"
        )

    def _may_be_left_over(self, balancer: LoadBalancer, claim: Claim) -> bool:
        """Whether it may be the cluster's, although the servers that would prove it have been deleted."""
        if not claim.made or claim.cluster not in GENERIC_NAMES or self.named_subnet:
            return False
        subnets = self.evidence.subnets_of(balancer)
        known = self.home.keys() | self._subnets_in_use
        if subnets and known and not subnets & known:
            return False
        owners = {one.mark.cluster for one in networking.subnets(self.account) if one.id in subnets and one.mark}
        return owners <= {self.want.cluster} and not self.backends(self.account.detailed(balancer)).servers

    def _hides_backends(self, balancer: LoadBalancer) -> bool:
        """Where marks name no cluster, this is the only doubt that a claim can have."""
        return not self.evidence.names_clusters and bool((self.evidence.claim(balancer) or Claim()).doubt)

    def _strangers(self, balancer: LoadBalancer) -> list[str]:
        """The servers behind it that are not the cluster's.

        Unmarked ones pass only for a cluster whose servers cannot be told, and only while none of the rest has gone.
        """
        backends = self.backends(balancer)
        is_built = any(networking.belongs(subnet, self.want.cluster) for subnet in networking.subnets(self.account))
        can_tell = self.servers or is_built or backends.gone or backends.unknown
        return [
            server.name
            for server in backends.servers
            if server.id not in self.servers and (can_tell or server.mark or self.account.can.kops.cluster(server))
        ]

    def _holders(self, subnet_ids: Iterable[str]) -> dict[str, str]:
        """Who has each address that can be reached from these subnets. Private ones repeat from network to network."""
        account, subnet_ids = self.account, set(subnet_ids)
        account.expect(Port, FloatingIP)
        networks = {one.network_id for one in networking.subnets(account) if one.id in subnet_ids}
        devices = {port.id: port.device_id for port in account.all(Port)}
        holders = {server.public_ip: server.id for server in account.all(Server)}
        holders |= {ip.address: devices.get(ip.target_id, ip.target_id) for ip in account.all(FloatingIP)}
        for port in account.all(Port):
            if port.network_id in networks:
                holders |= dict.fromkeys((port.address, *port.addresses), port.device_id)
        return holders

    def _is_home_address(self, balancer: LoadBalancer, address: str) -> bool:
        subnets = self.evidence.subnets_of(balancer) & self.home.keys()
        return any(networking.contains(self.home[subnet_id].cidr, address) for subnet_id in subnets)

    def _has_neighbours(self, subnet_id: str) -> bool:
        ports = [port for port in self.account.all(Port) if subnet_id in port.subnet_ids]
        return any(port.device_kind == "server" and port.device_id not in self.servers for port in ports)

    def _is_mentioned(self, claim: Claim) -> bool:
        return self.name in (claim.cluster, *claim.users, *claim.hints)

    def _is_near(self, balancer: LoadBalancer) -> bool:
        """Whether someone who looks for the cluster's balancers would wonder about this one."""
        subnets = self.evidence.subnets_of(balancer)
        claim = self.evidence.claim(balancer) or Claim()
        if subnets & self.home.keys() or (self.named_subnet and self.named_subnet.id in subnets):
            return True
        if not self.evidence.names_clusters and self._serves_us(balancer):
            return True
        is_idle = not any(listener.backends for listener in balancer.listeners)
        return claim.cluster in self.local_names and is_idle and bool(subnets & self._subnets_in_use)

    def _serves_us(self, balancer: LoadBalancer) -> bool:
        return any(server.id in self.servers for server in self.backends(balancer).servers)
