"""Finds the resources for which a cluster is billed, before and after a plan."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ...engine.placeholders import is_placeholder
from ...engine.plan import Action, Plan
from ...engine.state import CloudState
from ...model.resources import (
    FloatingIP,
    LoadBalancer,
    NatGateway,
    NatGatewayAddress,
    Port,
    Resource,
    Router,
    Server,
    Status,
    Volume,
)
from .. import gateways
from .price_list import BILLED_KINDS, is_billed

_GATEWAY_KINDS = (NatGateway, NatGatewayAddress)
_Key = tuple[str, str]  # a resource's kind and id


@dataclass(frozen=True)
class Billed:
    """One resource before and after a plan. It is None on the side on which it does not exist."""

    resource: Resource
    before: Resource | None
    after: Resource | None


def billed_resources(state: CloudState, cluster: str, plan: Plan) -> list[Billed]:
    """Return what has the cluster's mark, its root volumes and addresses, and all that the plan deletes or keeps.

    Every plan has read these lists already, except those of gateways.
    """
    before = {_key(resource): resource for resource in _listed(state, cluster)}
    named = [kept.resource for kept in plan.kept if kept.resource.mark or not isinstance(kept.resource, Router)]
    named += [change.resource for change in plan.changes if change.action is Action.DELETE]
    named = [resource for resource in named if is_billed(resource) and not is_placeholder(resource.id)]
    before = {_key(resource): resource for resource in named} | before
    after = _after(before, plan)

    keys = set(map(_key, named))
    for resources, its_state in ((before, state), (after, state.after(plan.changes))):
        keys.update(_of_cluster(resources, cluster, its_state))
    found = []
    for key in keys:
        old, new = _unless_deleting(before.get(key)), _unless_deleting(after.get(key))
        if resource := new or old:
            found.append(Billed(resource, old, new))
    return found


def unlisted_kinds(state: CloudState, cluster: str) -> list[str]:
    """Return the billed kinds that the cluster may have, but that could not be listed."""
    expected = _GATEWAY_KINDS if gateways.recorded_network(state, cluster) else ()
    return [
        kind.kind for kind in BILLED_KINDS if state.has_outage(kind) or (kind in expected and kind in state.unreadable)
    ]


def _key(resource: Resource) -> _Key:
    return resource.kind, resource.id


def _unless_deleting(resource: Resource | None) -> Resource | None:
    return None if resource is None or resource.status is Status.DELETING else resource


def _listed(state: CloudState, cluster: str) -> Iterator[Resource]:
    """Yield at least the cluster's resources of the billed kinds."""
    state = state.skipping_unreadable()
    kinds = [kind for kind in BILLED_KINDS if kind not in _GATEWAY_KINDS]
    state.prefetch(*kinds, cluster=cluster)
    for kind in kinds:
        yield from state.read(state.query(kind, cluster))
    yield from gateways.own_resources(state, cluster)  # this makes no request for a cluster without a gateway


def _after(before: dict[_Key, Resource], plan: Plan) -> dict[_Key, Resource]:
    """Return the resources after the plan. A root volume is created and deleted together with its server."""
    after = dict(before)
    for change in plan.changes:
        if change.after is None:
            after.pop(_key(change.resource), None)
        elif is_billed(change.after):
            after[_key(change.after)] = change.after
    for key, resource in list(after.items()):
        if isinstance(resource, Volume) and resource.is_deleted_with_server:
            server = Server.kind, resource.server_id
            if server in before and server not in after:
                del after[key]
        elif isinstance(resource, Server) and key not in before and (root := _planned_root_volume(resource)):
            after[_key(root)] = root
    return after


def _planned_root_volume(server: Server) -> Volume | None:
    launch = server.launch
    if launch is None or not (size_gb := launch.root_volume_gb or launch.min_root_volume_gb):
        return None
    return Volume(
        name=f"root disk of {server.name}",
        id=server.id,  # a placeholder, which results leave out
        zone=server.zone,
        size_gb=size_gb,
        type=launch.root_volume_type,
        server_id=server.id,
        is_deleted_with_server=True,
    )


def _of_cluster(resources: dict[_Key, Resource], cluster: str, state: CloudState) -> Iterator[_Key]:
    """Yield the marked resources, and the root volumes and floating IPs that they use."""
    marked = [resource for resource in resources.values() if resource.belongs_to(cluster)]
    server_ids = {resource.id for resource in marked if isinstance(resource, Server)}
    balancers = [resource for resource in marked if isinstance(resource, LoadBalancer)]
    targets = server_ids | {balancer.port_id or balancer.id for balancer in balancers}
    if state.capabilities.has_ports:
        targets |= {port.id for port in state.owned_by(Port, cluster)}
    address_ids = {balancer.address_id for balancer in balancers}
    yield from map(_key, marked)
    for key, resource in resources.items():
        is_root = isinstance(resource, Volume) and resource.is_deleted_with_server and resource.server_id in server_ids
        is_attached = isinstance(resource, FloatingIP) and (resource.target_id in targets or resource.id in address_ids)
        if is_root or is_attached:
            yield key
