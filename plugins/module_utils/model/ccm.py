"""Describes how the cloud-controller-manager (CCM) and the CSI driver of a cloud mark what they create.

Their marks are names, descriptions and tags. This collection reads them, and never writes them.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from .addons import ClusterFacts
from .resources import Firewall, LoadBalancer, Resource, Server

# The default names of a cluster. Unrelated clusters share them, so they prove nothing outside a cluster's own network.
GENERIC_NAMES = frozenset({"", "kubernetes", "cluster.local"})
# Kubernetes' default name for the load balancer of a Service: "a" and the start of the Service's UID.
DEFAULT_BALANCER_NAME = r"a[0-9a-f]{31}"


@dataclass(frozen=True, kw_only=True)
class CcmOwner:
    """What the marks of a CCM or a CSI driver say about one resource. Clusters have the names that the CCM uses."""

    cluster: str = ""  # the cluster that it was created for, or empty if the marks name none
    former_cluster: str = ""  # the name that the cluster had when its CCM created the resource, if that has changed
    created_by_kubernetes: bool = True  # false if a person may have created it, and Kubernetes only uses it
    users: frozenset[str] = frozenset()  # every cluster whose Services are recorded as using it
    other_tags: frozenset[str] = frozenset()  # its other tags, of which one may be a cluster's name
    ambiguity: str = ""  # why `cluster` counts only on that cluster's own network
    conflict: str = ""  # why the marks prove nothing at all
    service: str = ""  # the Service or Ingress that it was created for, as namespace/name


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
    """What a Service says about its load balancer. The cloud does not show these settings."""

    adopted: bool = False  # the Service did not create the load balancer, or asks to keep it
    keeps_address: bool = False  # the Service requests a certain address, or asks to keep the address


class CcmConventions:
    """Reads the marks of one cloud's CCM and CSI driver. Each provider has a subclass in its ccm.py."""

    # Whether a load balancer's marks always name its cluster. Otherwise its backends and its network decide.
    balancers_name_their_cluster = False
    # Whether the CCM marks the floating IPs that it allocates. Otherwise only a Service can show who owns one.
    marks_floating_ips = False

    def owner_of(self, resource: Resource) -> CcmOwner | None:
        """Return what the marks say, or None if no CCM or CSI driver created or uses the resource."""
        return None

    def cluster_of(self, resource: Resource) -> str | None:
        """Return the cluster that the resource was created for. Return None unless its marks give one clear name."""
        ccm_owner = self.owner_of(resource)
        if (
            ccm_owner is None
            or not ccm_owner.created_by_kubernetes
            or ccm_owner.conflict
            or ccm_owner.cluster in GENERIC_NAMES
        ):
            return None
        return ccm_owner.cluster

    def subnets_of(self, balancer: LoadBalancer) -> frozenset[str]:
        """Return the ids of the subnets that a load balancer is on. All are known only if it has its details."""
        return frozenset(filter(None, [balancer.subnet_id]))

    def clusters_of_node(self, server: Server) -> frozenset[str]:
        """Return the clusters that a server is tagged as a node of, by the convention of Kubernetes' own tools."""
        return frozenset()

    def selects(self, firewall: Firewall, server: Server) -> bool:
        """Return whether a firewall of the CCM applies to this server. Only for `FirewallMode.SELECTS_SERVERS`."""
        return False

    def same_project(self, resource: Resource, other: Resource) -> bool:
        """Return whether two resources are in the same project. Some lists show other projects' resources too."""
        return True

    def service_settings(self, service: Service, balancer: LoadBalancer) -> ServiceSettings | None:
        """Return what the Service says about the load balancer, or None if it does not use that load balancer."""
        return None

    def settings(self, cluster: ClusterFacts) -> dict[str, dict[str, str]]:
        """Return the settings of the CCM (`controller`) and the `csi` driver. A value that is not known is empty.

        They make both name the cluster in what they create, and make the CCM's load balancers pass the firewalls.
        """
        return {"controller": {}, "csi": {}}
