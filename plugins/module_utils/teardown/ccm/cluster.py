"""Describes the cluster whose resources are searched for: its names, its servers and its own subnets."""

from __future__ import annotations

from functools import cached_property

from ...cluster import networking
from ...cluster.discovery import cluster_servers, is_running
from ...cluster.membership import role_attribute
from ...engine.state import CloudState, resolve
from ...model.ccm import GENERIC_NAMES, CcmOwner
from ...model.resources import Network, NetworkAttachment, Role, Server, Subnet
from ...options.modules.cleanup import CleanupOptions


class CcmCluster:
    """What the ownership rules know about one cluster.

    Each list is read only when a rule needs it. If names decide everything, not even the servers are read.
    """

    def __init__(self, state: CloudState, want: CleanupOptions) -> None:
        self.state = state
        self.name = want.cluster  # the name in our marks
        self.kubernetes_name = want.kubernetes_name or want.cluster  # the name that the CCM uses
        # These names stand for the cluster on its own network. Elsewhere only `is_named_by` proves anything.
        self.local_names = GENERIC_NAMES | {self.name, self.kubernetes_name}
        self._subnet_option = want.subnet

    @cached_property
    def servers(self) -> dict[str, Server]:
        """The cluster's servers, by id."""
        return {server.id: server for server in cluster_servers(self.state, self.name, self.kubernetes_name)}

    @cached_property
    def named_subnet(self) -> Subnet | None:
        """The subnet that the subnet option names. Raises an error if it does not exist."""
        if not self._subnet_option:
            return None
        return resolve(networking.subnets(self.state), self._subnet_option, "Subnet")

    @cached_property
    def marked_subnets(self) -> list[Subnet]:
        """The subnets that this collection created for the cluster."""
        return [subnet for subnet in networking.subnets(self.state) if subnet.belongs_to(self.name)]

    @cached_property
    def own_subnets(self) -> dict[str, Subnet]:
        """The cluster's own network, by subnet id: the named subnet, or else the marked ones.

        A region's default network never counts, because every cluster may use it.
        """
        subnets = [self.named_subnet] if self.named_subnet else self.marked_subnets
        return {subnet.id: subnet for subnet in subnets if subnet.id not in self.default_network_ids}

    @cached_property
    def default_network_ids(self) -> set[str]:
        if not self.state.capabilities.first_network_is_default:
            return set()
        return {network.id for network in self.state.all(Network) if network.default}

    @cached_property
    def subnets_in_use(self) -> set[str]:
        """The ids of the subnets that the cluster's servers are on."""
        ports = [port for port in self.state.all(NetworkAttachment) if port.device_id in self.servers]
        return {subnet_id for port in ports for subnet_id in port.subnet_ids}

    @cached_property
    def subnets_with_other_servers(self) -> set[str]:
        """The ids of the subnets that have a server which is not the cluster's."""
        ports = [port for port in self.state.all(NetworkAttachment) if port.device_kind == "server"]
        return {subnet_id for port in ports if port.device_id not in self.servers for subnet_id in port.subnet_ids}

    @cached_property
    def running_control_plane(self) -> list[Server]:
        """The running control-plane servers, whether this collection or kops created them."""
        return [server for server in self.state.all(Server) if is_running(server) and self._is_control_plane(server)]

    def is_named_by(self, ccm_owner: CcmOwner) -> bool:
        """Return whether the CCM's marks give this cluster's name, and that name is not a default one."""
        if self.kubernetes_name in GENERIC_NAMES:
            return False
        if ccm_owner.cluster in GENERIC_NAMES:
            return self.kubernetes_name in ccm_owner.other_tags
        return ccm_owner.cluster == self.kubernetes_name

    def is_mentioned_by(self, ccm_owner: CcmOwner) -> bool:
        """Return whether the cluster's name is anywhere in the CCM's marks. That alone proves nothing."""
        return self.kubernetes_name in (ccm_owner.cluster, *ccm_owner.users, *ccm_owner.other_tags)

    def _is_control_plane(self, server: Server) -> bool:
        if server.mark:
            role = server.mark.attributes.get("role")
            return server.belongs_to(self.name) and role == role_attribute(Role.CONTROL_PLANE)
        # kops can spell two cluster names alike. Such a match never causes a deletion, but it may prevent one.
        kops = self.state.capabilities.kops
        is_in_cluster = kops.cluster(server) in (self.name, kops.spelling(self.name))
        return is_in_cluster and kops.member(server).role is Role.CONTROL_PLANE


def shared_name_reason(ccm_owner: CcmOwner) -> str:
    """Return the reason to keep a resource whose cluster name may be that of another cluster."""
    return f"it was created for a cluster called {ccm_owner.cluster!r}, and other clusters may have that name too"
