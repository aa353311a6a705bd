"""Removes a cluster's own network, router and VPC, each once all that is on it has gone."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ..engine.plan import AnyChange, Plan
from ..engine.state import CloudState
from ..model.resources import (
    FloatingIP,
    LoadBalancer,
    Network,
    NetworkAttachment,
    Router,
    RouterInterface,
    Server,
    Subnet,
    Vpc,
)
from .deletions import MARKED, DeletionPlan
from .routes import leading_to, next_hops, remove_routes


def plan_network_removal(state: CloudState, cluster: str) -> Plan:
    """Plan the network module with state=absent."""
    deletion_plan = DeletionPlan(Plan(), state, cluster)
    remove_network(deletion_plan)
    return deletion_plan.plan


def remove_cluster_routes(deletion_plan: DeletionPlan, servers: Sequence[Server] = ()) -> None:
    """Those through the subnets that go, and to these servers on any other."""
    state, plan = deletion_plan.state, deletion_plan.plan
    state.prefetch(Network, Subnet, Router, RouterInterface, NetworkAttachment)
    subnets = leaving_subnets(deletion_plan)
    hops, by_subnet = next_hops(state, subnets, servers), next_hops(state, subnets, ())
    planned = {change.resource.id for change in plan.changes}
    for router in state.all(Router):
        change = None if router.id in planned else remove_routes(plan, router, hops[router.id])
        # On a shared subnet, only a server's address tells whose a route is.
        if change and leading_to(router, hops[router.id]) != leading_to(router, by_subnet[router.id]):
            for server in servers:
                deletion_plan.delete_before_server[server.id].append(change)


def remove_network(deletion_plan: DeletionPlan) -> None:
    remove_cluster_routes(deletion_plan)
    deletion_plan.state.prefetch(Network, Subnet, Router, RouterInterface, Vpc, NetworkAttachment, FloatingIP)
    leaving = leaving_subnets(deletion_plan)
    unlinked = _unlink(deletion_plan, leaving)
    _routers(deletion_plan, unlinked)
    for network in deletion_plan.state.owned_by(Network, deletion_plan.cluster):
        _network(deletion_plan, network, unlinked)
    _keep_remaining_subnets(deletion_plan)
    _vpcs(deletion_plan)


def leaving_subnets(deletion_plan: DeletionPlan) -> list[Subnet]:
    """The cluster's own, but for those that the user spares or on which something spared needs its way out."""
    state = deletion_plan.state
    kept_networks = {network.id for network in state.all(Network) if deletion_plan.keep_entry(network)}
    in_use = {
        subnet_id
        for port in state.all(NetworkAttachment)
        if port.device_kind != "service" and deletion_plan.is_kept_on_request(port)
        for subnet_id in port.subnet_ids
    }
    return [
        subnet
        for subnet in state.owned_by(Subnet, deletion_plan.cluster)
        if not deletion_plan.keep_entry(subnet) and subnet.network_id not in kept_networks and subnet.id not in in_use
    ]


def _unlink(deletion_plan: DeletionPlan, leaving: list[Subnet]) -> dict[RouterInterface, AnyChange]:
    state, plan = deletion_plan.state, deletion_plan.plan
    names = {subnet.id: subnet.name for subnet in leaving}
    ports = {port.id: port for port in state.all(NetworkAttachment)}
    unlinked: dict[RouterInterface, AnyChange] = {}
    for link in state.all(RouterInterface):
        if link.subnet_id not in names:
            continue
        named = replace(link, name=names[link.subnet_id])
        # Neutron refuses while an address or a route leads through it.
        behind = [
            (ip, port)
            for ip in state.all(FloatingIP)
            if (port := ports.get(ip.target_id))
            and link.subnet_id in port.subnet_ids
            and port.id not in deletion_plan.vanished
        ]
        frees = {ip: deletion_plan.removal_of(ip) or deletion_plan.removal_of(port) for ip, port in behind}
        if not deletion_plan.blocked(named, [ip for ip, change in frees.items() if change is None]):
            routes = [change for change in plan.changes if change.resource.id == link.router_id]
            unlinked[link] = plan.delete(named, "detach the subnet from its router", [*frees.values(), *routes])
    return unlinked


def _routers(deletion_plan: DeletionPlan, unlinked: dict[RouterInterface, AnyChange]) -> None:
    state = deletion_plan.state
    own = {subnet.id for subnet in state.owned_by(Subnet, deletion_plan.cluster)}
    staying = own - {subnet.id for subnet in leaving_subnets(deletion_plan)}
    for router in state.owned_by(Router, deletion_plan.cluster):
        links = [link for link in state.all(RouterInterface) if link.router_id == router.id]
        if deletion_plan.keep_if_listed(router):
            continue
        if any(link.subnet_id in staying for link in links):
            deletion_plan.keep_on_request(router, "it is needed by the cluster's subnet, which is kept")
        elif not deletion_plan.blocked(router, [link for link in links if link not in unlinked]):
            deletion_plan.plan.delete(router, MARKED, [unlinked[link] for link in links])


def _network(deletion_plan: DeletionPlan, network: Network, unlinked: dict[RouterInterface, AnyChange]) -> None:
    state, plan = deletion_plan.state, deletion_plan.plan
    if network.default:
        deletion_plan.keep_on_request(network, "it is the region's default network, which cannot be deleted")
        return
    subnets = [subnet for subnet in state.all(Subnet) if subnet.network_id == network.id]
    ports = [port for port in state.all(NetworkAttachment) if port.network_id == network.id]
    inner_ids = {network.id, *(subnet.id for subnet in subnets)}
    blockers = [
        *deletion_plan.staying(ports),
        *(
            subnet
            for subnet in subnets
            if deletion_plan.keep_if_listed(subnet) or not subnet.belongs_to(deletion_plan.cluster)
        ),
    ]
    if deletion_plan.keep_if_listed(network) or deletion_plan.blocked(network, blockers):
        return
    # The machines behind a balancer have ports here too, which do not say whose they are.
    balancers = [
        change
        for change in deletion_plan.deleting(LoadBalancer)
        if isinstance(change.resource, LoadBalancer) and change.resource.subnet_id in ("", *inner_ids)
    ]
    links = [change for link, change in unlinked.items() if link.subnet_id in inner_ids]
    needs = [*map(deletion_plan.removal_of, ports), *balancers, *links]
    inner = [plan.delete(subnet, MARKED, needs) for subnet in subnets]
    plan.delete(network, MARKED, [*needs, *inner])


def _keep_remaining_subnets(deletion_plan: DeletionPlan) -> None:
    """A subnet is deleted only together with its network."""
    own_networks = {network.id for network in deletion_plan.state.owned_by(Network, deletion_plan.cluster)}
    for subnet in deletion_plan.unplanned(Subnet):
        if deletion_plan.keep_if_listed(subnet):
            continue
        if subnet.network_id in own_networks:
            deletion_plan.plan.keep(subnet, "its network is kept")
        else:
            deletion_plan.plan.keep(subnet, "its network does not have the cluster's mark")


def _vpcs(deletion_plan: DeletionPlan) -> None:
    for vpc in deletion_plan.state.owned_by(Vpc, deletion_plan.cluster):
        inside = [network for network in deletion_plan.state.all(Network) if network.vpc_id == vpc.id]
        if not deletion_plan.keep_if_listed(vpc) and not deletion_plan.blocked(vpc, deletion_plan.staying(inside)):
            deletion_plan.plan.delete(vpc, MARKED, map(deletion_plan.removal_of, inside))
