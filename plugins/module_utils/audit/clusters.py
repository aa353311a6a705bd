"""Every cluster of an account with all that it holds, and whether anything of it still runs. Plans no change."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from ..cluster import api, kops, membership
from ..cluster.discovery import MARKED_KINDS, cluster_servers, is_running, unmarked_resources
from ..engine.state import Account
from ..model.errors import CloudError
from ..model.resources import (
    Firewall,
    FloatingIP,
    LoadBalancer,
    Port,
    Price,
    Resource,
    RouterInterface,
    Server,
    Status,
    Volume,
)
from ..options.modules.cleanup import Addresses, BalancerCleanupOptions, CleanupOptions
from ..teardown.ccm_resources import plan_lb_cleanup
from ..teardown.ownership import Ownership


@dataclass(frozen=True)
class Holding:
    cluster: str
    marked: tuple[Resource, ...]  # by us
    by_kops: tuple[Resource, ...]
    by_kubernetes: tuple[Resource, ...]
    attached: tuple[Resource, ...]  # whoever made them: servers tagged as its nodes, and disks and addresses in its use
    sign_of_life: str  # empty for a dead one

    @property
    def resources(self) -> tuple[Resource, ...]:
        return (*self.marked, *self.by_kops, *self.by_kubernetes, *self.attached)


def read_everything(account: Account) -> None:
    account.expect(*MARKED_KINDS, RouterInterface, Price)


def holding(account: Account, cluster: str) -> Holding:
    seen: set[tuple[str, str]] = set()

    def new(resources: Iterable[Resource]) -> tuple[Resource, ...]:
        found = {key(one): one for one in resources if key(one) not in seen}
        seen.update(found)
        return tuple(sorted(found.values(), key=lambda one: (one.kind, one.name, one.id)))

    marked = new(one for kind in MARKED_KINDS for one in account.ours(kind, cluster))
    by_kops = new(one for kind in kops.KINDS for one in kops.resources(account, kind, cluster))
    by_kubernetes = new(_made_by_controllers(account, cluster))
    held = (*marked, *by_kops, *by_kubernetes, *(nodes := new(cluster_servers(account, cluster))))
    attached = new(one for one in _attached(account, held) if not one.mark)
    # What is marked with a spelling that two clusters share lives as long as either does.
    spelling, named = account.can.kops.spelling, account.can.kops.cluster
    alike = [one for one in account.all(Server) if by_kops and not one.mark and spelling(named(one)) == cluster]
    return Holding(cluster, marked, by_kops, by_kubernetes, nodes + attached, _sign_of_life(account, (*held, *alike)))


def unattributed(account: Account, holdings: Iterable[Holding]) -> list[Resource]:
    """What a controller made for a cluster that its marks do not name, and that nothing uses any more."""
    held = {key(one) for holding in holdings for one in holding.resources}
    made = [one for one in unmarked_resources(account) if (claim := account.can.evidence.claim(one)) and claim.made]
    made = [one for one in made if key(one) not in held and not (isinstance(one, FloatingIP) and one.target_id)]
    account.in_full([one for one in made if isinstance(one, LoadBalancer)])  # side by side
    idle = [one for one in made if not _sign_of_life(account, [one])]
    found = {key(one): one for one in (*idle, *_attached(account, idle))}
    return [found[one] for one in sorted(found)]


def key(resource: Resource) -> tuple[str, str]:
    return resource.kind, resource.id


def _made_by_controllers(account: Account, cluster: str) -> list[Resource]:
    """What names the cluster, and what cleanup would find by its network or its backends."""
    found = [one for one in unmarked_resources(account) if account.can.evidence.cluster_of(one) == cluster]
    # An address keeps its description when a later cluster takes it over.
    found = [one for one in found if not (isinstance(one, FloatingIP) and one.target_id)]
    want = BalancerCleanupOptions(cluster=cluster, force=True, floating_ips=Addresses.RELEASE)
    with suppress(CloudError):  # such as doubled marks, which the plan of its teardown reports
        found += [change.resource for change in plan_lb_cleanup(account, want).deletions.values()]
    return found


def _attached(account: Account, held: Iterable[Resource]) -> list[Resource]:
    held = list(held)
    servers = [one for one in held if isinstance(one, Server)]
    ids = {server.id for server in servers}
    addresses = [api.balancer_ip(account, one) for one in held if isinstance(one, LoadBalancer)]
    return [
        *(volume for volume in account.all(Volume) if volume.server_id in ids),
        *membership.floating_ips(account, servers).values(),
        *filter(None, addresses),
    ]


def _sign_of_life(account: Account, held: Iterable[Resource]) -> str:
    held = list(held)
    for one in held:
        if isinstance(one, Server) and one.status is not Status.DELETING:
            return f"it has the server {one.name}"
    owner = Ownership(account, CleanupOptions())
    balancers = [one for one in held if isinstance(one, LoadBalancer) and one.status is not Status.DELETING]
    for balancer in account.in_full(balancers):
        for server in filter(is_running, owner.backends(balancer).servers):
            return f"{server.name}, a backend of {balancer.name}, is running"
    # The servers of a cluster that we did not build may bear no mark, and show only in what they use.
    return next((f"{one.label} is in use" for one in held if not one.mark and _is_in_use(account, one)), "")


def _is_in_use(account: Account, resource: Resource) -> bool:
    servers = {server.id: server for server in account.all(Server) if server.status is not Status.DELETING}
    if isinstance(resource, Volume):
        return resource.server_id in servers
    if not isinstance(resource, Firewall):
        return False
    if account.can.ports:
        return any(port.device_id in servers for port in account.all(Port) if resource.id in port.firewall_ids)
    return any(account.can.evidence.selects(resource, server) for server in servers.values())
