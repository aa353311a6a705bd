"""How a cloud's Kubernetes controllers mark what they create. Pure; these marks are only ever read."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from .resources import Firewall, LoadBalancer, Resource, Server

# Defaults that unrelated clusters share, so they prove nothing away from a cluster's own network.
GENERIC_NAMES = frozenset({"", "kubernetes", "cluster.local"})
# Kubernetes' default name for a Service's balancer: the start of the Service's UID.
DEFAULT_BALANCER_NAME = r"a[0-9a-f]{31}"


@dataclass(frozen=True, kw_only=True)
class CcmOwner:
    """What a controller's marks on one resource say. Clusters are named as the controller knows them."""

    cluster: str = ""  # the one that it was made for; empty where the marks name none
    made: bool = True  # false where the controller may only be using what a person made
    users: frozenset[str] = frozenset()  # every cluster whose Services are recorded as using it
    other_tags: frozenset[str] = frozenset()  # free tags, of which one may be a cluster's name
    ambiguity: str = ""  # why `cluster` counts only on that cluster's own network
    conflict: str = ""  # why the marks prove nothing at all
    service: str = ""  # namespace/name


@dataclass(frozen=True, kw_only=True)
class Service(Resource):
    """A Kubernetes Service. All are listed, but only those of type LoadBalancer matter. They are never written."""

    kind = "service"

    namespace: str
    type: str = "ClusterIP"
    annotations: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    requested_address: str = ""  # spec.loadBalancerIP

    @property
    def uid(self) -> str:
        return self.id

    @property
    def full_name(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def default_balancer_name(self) -> str:
        return f"a{self.uid.replace('-', '')}"[:32]


@dataclass(frozen=True, kw_only=True)
class ServiceSettings:
    """What a Service says about its balancer, which the cloud does not."""

    adopted: bool = False  # it was not made for this Service, or is to outlive it
    keeps_address: bool = False  # the address is a person's, or is to outlive the Service


class CcmConventions:
    """Each provider reads its own controllers' marks."""

    # Whether a balancer's marks always name its cluster. Otherwise its backends and network must tell.
    balancers_name_their_cluster = False
    # Whether the CCM marks the floating IPs that it allocates. Otherwise only a Service can show whose one is.
    marks_floating_ips = False

    def owner_of(self, resource: Resource) -> CcmOwner | None:
        """For a balancer, address, firewall or volume that a controller or CSI driver made or uses; else None."""
        return None

    def cluster_of(self, resource: Resource) -> str | None:
        """The cluster that the resource says it was made for. None for no name, a generic one, or contradictions."""
        ccm_owner = self.owner_of(resource)
        if ccm_owner is None or not ccm_owner.made or ccm_owner.conflict or ccm_owner.cluster in GENERIC_NAMES:
            return None
        return ccm_owner.cluster

    def subnets_of(self, balancer: LoadBalancer) -> frozenset[str]:
        """The subnets on which a balancer, read in full, reaches its backends."""
        return frozenset(filter(None, [balancer.subnet_id]))

    def clusters_of_node(self, server: Server) -> frozenset[str]:
        """The clusters that a server is tagged as a node of, in the way that Kubernetes' own tools do it."""
        return frozenset()

    def selects(self, firewall: Firewall, server: Server) -> bool:
        """With `FirewallMode.SELECTS_SERVERS`: whether a controller's firewall guards this server."""
        return False

    def same_project(self, resource: Resource, other: Resource) -> bool:
        """For kinds whose lists show other projects' resources too."""
        return True

    def service_settings(self, service: Service, balancer: LoadBalancer) -> ServiceSettings | None:
        """None unless this is the Service's balancer."""
        return None

    def settings(self, cluster: str, network_id: str) -> dict[str, dict[str, str]]:
        """The flags and variables for the `controller` and the `csi` driver that make their marks exact."""
        return {"controller": {}, "csi": {}}
