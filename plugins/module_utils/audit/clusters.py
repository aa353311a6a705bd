"""Every cluster of an account with all that it holds, and whether anything of it still runs. Plans no change."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from ..cluster import api, kops, membership
from ..cluster.discovery import MARKED_KINDS, cluster_servers, is_running, unmarked_resources
from ..engine.state import CloudState
from ..model.errors import CloudError
from ..model.resources import (
    Firewall,
    FloatingIP,
    LoadBalancer,
    NetworkAttachment,
    Port,
    Price,
    Resource,
    RouterInterface,
    Server,
    Status,
    Volume,
)
from ..options.modules.cleanup import CleanupOptions, FloatingIPCleanup, LbCleanupOptions
from ..teardown.ccm.backends import BackendFinder
from ..teardown.ccm.cluster import CcmCluster
from ..teardown.ccm_resources import plan_lb_cleanup
from ..teardown.firewalls import firewall_users


@dataclass(frozen=True)
class ClusterResources:
    cluster: str
    marked: tuple[Resource, ...]  # by us
    by_kops: tuple[Resource, ...]
    by_kubernetes: tuple[Resource, ...]
    attached: tuple[Resource, ...]  # whoever made them: servers tagged as its nodes, and disks and addresses in its use
    sign_of_life: str  # empty for a dead one

    @property
    def resources(self) -> tuple[Resource, ...]:
        return (*self.marked, *self.by_kops, *self.by_kubernetes, *self.attached)


def read_everything(state: CloudState) -> None:
    state.prefetch(*MARKED_KINDS, NetworkAttachment, RouterInterface, Price)


def cluster_resources(state: CloudState, cluster: str) -> ClusterResources:
    seen: set[tuple[str, str]] = set()

    def new(resources: Iterable[Resource]) -> tuple[Resource, ...]:
        found = {key(resource): resource for resource in resources if key(resource) not in seen}
        seen.update(found)
        return tuple(sorted(found.values(), key=lambda resource: (resource.kind, resource.name, resource.id)))

    marked = new(resource for kind in MARKED_KINDS for resource in state.owned_by(kind, cluster))
    by_kops = new(resource for kind in kops.KINDS for resource in kops.resources(state, kind, cluster))
    by_kubernetes = new(_made_by_controllers(state, cluster))
    held = (*marked, *by_kops, *by_kubernetes, *(nodes := new(cluster_servers(state, cluster))))
    attached = new(resource for resource in _attached(state, held) if not resource.mark)
    # What is marked with a spelling that two clusters share lives as long as either does.
    spelling, named = state.capabilities.kops.spelling, state.capabilities.kops.cluster
    alike = [
        server for server in state.all(Server) if by_kops and not server.mark and spelling(named(server)) == cluster
    ]
    return ClusterResources(
        cluster, marked, by_kops, by_kubernetes, nodes + attached, _sign_of_life(state, (*held, *alike))
    )


def unattributed(state: CloudState, known_clusters: Iterable[ClusterResources]) -> list[Resource]:
    """What a controller made for a cluster that its marks do not name, and that nothing uses any more."""
    held = {key(resource) for cluster_resources in known_clusters for resource in cluster_resources.resources}
    made = [
        resource
        for resource in unmarked_resources(state)
        if (ccm_owner := state.capabilities.ccm.owner_of(resource)) and ccm_owner.made
    ]
    made = [
        resource
        for resource in made
        if key(resource) not in held and not (isinstance(resource, FloatingIP) and resource.target_id)
    ]
    state.with_details([balancer for balancer in made if isinstance(balancer, LoadBalancer)])  # side by side
    idle = [resource for resource in made if not _sign_of_life(state, [resource])]
    found = {key(resource): resource for resource in (*idle, *_attached(state, idle))}
    return [found[kind_and_id] for kind_and_id in sorted(found)]


def key(resource: Resource) -> tuple[str, str]:
    return resource.kind, resource.id


def _made_by_controllers(state: CloudState, cluster: str) -> list[Resource]:
    """What names the cluster, and what cleanup would find by its network or its backends."""
    found = [
        resource for resource in unmarked_resources(state) if state.capabilities.ccm.cluster_of(resource) == cluster
    ]
    # An address keeps its description when a later cluster takes it over.
    found = [resource for resource in found if not (isinstance(resource, FloatingIP) and resource.target_id)]
    want = LbCleanupOptions(cluster=cluster, force=True, floating_ips=FloatingIPCleanup.RELEASE)
    with suppress(CloudError):  # such as doubled marks, which the plan of its teardown reports
        found += [change.resource for change in plan_lb_cleanup(state, want).deletions.values()]
    return found


def _attached(state: CloudState, held: Iterable[Resource]) -> list[Resource]:
    held = list(held)
    servers = [server for server in held if isinstance(server, Server)]
    ids = {server.id for server in servers}
    addresses = [api.balancer_ip(state, balancer) for balancer in held if isinstance(balancer, LoadBalancer)]
    return [
        *(volume for volume in state.all(Volume) if volume.server_id in ids),
        *membership.floating_ips(state, servers).values(),
        *filter(None, addresses),
    ]


def _sign_of_life(state: CloudState, held: Iterable[Resource]) -> str:
    held = list(held)
    for resource in held:
        if isinstance(resource, Server) and resource.status is not Status.DELETING:
            return f"it has the server {resource.name}"
    backends = BackendFinder(CcmCluster(state, CleanupOptions()))
    balancers = [
        balancer for balancer in held if isinstance(balancer, LoadBalancer) and balancer.status is not Status.DELETING
    ]
    for balancer in state.with_details(balancers):
        for server in filter(is_running, backends.find(balancer).servers):
            return f"server {server.name}, a backend of load balancer {balancer.name}, is running"
    # The servers of a cluster that we did not build may bear no mark, and show only in what they use.
    return next((f"{item.label} is in use" for item in held if not item.mark and _is_in_use(state, item)), "")


def _is_in_use(state: CloudState, resource: Resource) -> bool:
    servers = {server.id: server for server in state.all(Server) if server.status is not Status.DELETING}
    if isinstance(resource, Volume):
        return resource.server_id in servers
    if not isinstance(resource, Firewall):
        return False
    users = firewall_users(state, resource)
    return any((user.device_id if isinstance(user, Port) else user.id) in servers for user in users)
