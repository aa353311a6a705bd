"""Deletes a cluster's own subnet, network, router, NAT gateway and VPC, each after everything that uses it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ...engine.plan import AnyChange, Plan
from ...engine.state import CloudState
from ...model.resources import (
    FloatingIP,
    LoadBalancer,
    Network,
    NetworkAttachment,
    Resource,
    Router,
    RouterInterface,
    Server,
    Subnet,
    Vpc,
)
from ..deletions import MARKED, DeletionPlan
from .gateways import delete_gateways, keep_if_gateway_is_unreadable, users_of_network
from .routes import next_hop_ranges, remove_routes, routes_to


def plan_network_removal(state: CloudState, cluster: str) -> Plan:
    """Plan the network module with state=absent."""
    deletion_plan = DeletionPlan(Plan(), state, cluster)
    delete_network(deletion_plan)
    return deletion_plan.plan


def delete_network(deletion_plan: DeletionPlan) -> None:
    """Remove the routes, detach the subnets, and then delete the routers, gateways, subnets, networks and VPCs.

    Each of these must be planned before the next, because the cloud refuses to delete what is still in use.
    """
    state, cluster = deletion_plan.state, deletion_plan.cluster
    remove_cluster_routes(deletion_plan)
    state.prefetch(Network, Subnet, Router, RouterInterface, Vpc, NetworkAttachment, FloatingIP)
    detachments = _detach_subnets(deletion_plan)
    _delete_routers(deletion_plan, detachments)
    delete_gateways(deletion_plan)
    for network in state.owned_by(Network, cluster):
        _delete_network_with_subnets(deletion_plan, network, detachments)
    _keep_remaining_subnets(deletion_plan)
    for vpc in state.owned_by(Vpc, cluster):
        deletion_plan.delete_after_users(vpc, [network for network in state.all(Network) if network.vpc_id == vpc.id])


def remove_cluster_routes(deletion_plan: DeletionPlan, servers: Sequence[Server] = ()) -> None:
    """Remove the routes whose next hop is in a subnet that is detached, or is one of these servers."""
    state, plan = deletion_plan.state, deletion_plan.plan
    state.prefetch(Network, Subnet, Router, RouterInterface, NetworkAttachment)
    subnets = _subnets_to_detach(deletion_plan)
    all_ranges = next_hop_ranges(state, subnets, servers)
    subnet_ranges = next_hop_ranges(state, subnets, ())
    changed_ids = {change.resource.id for change in plan.changes}
    for router in state.all(Router):
        if router.id in changed_ids:
            continue
        routes = routes_to(router, all_ranges[router.id])
        removal = remove_routes(plan, router, routes)
        # On a shared subnet, only a server's address shows that a route is the cluster's. So the servers wait.
        if routes != routes_to(router, subnet_ranges[router.id]):
            for server in servers:
                deletion_plan.delete_before_server[server.id].append(removal)


def _subnets_to_detach(deletion_plan: DeletionPlan) -> list[Subnet]:
    """Return the cluster's subnets, except those that the user keeps and those on which something is kept.

    What is kept on a subnet must also keep its route to the internet.
    """
    state = deletion_plan.state
    kept_network_ids = {network.id for network in state.all(Network) if deletion_plan.keep_list_entry(network)}
    needed_subnet_ids: set[str] = set()
    for port in state.all(NetworkAttachment):
        if port.device_kind != "service" and deletion_plan.is_kept_on_request(port):
            needed_subnet_ids.update(port.subnet_ids)
    return [
        subnet
        for subnet in state.owned_by(Subnet, deletion_plan.cluster)
        if not deletion_plan.keep_list_entry(subnet)
        and subnet.network_id not in kept_network_ids
        and subnet.id not in needed_subnet_ids
    ]


def _detach_subnets(deletion_plan: DeletionPlan) -> dict[RouterInterface, AnyChange]:
    """Delete the router interfaces of the cluster's subnets, and return the deletion of each."""
    plan = deletion_plan.plan
    subnet_names = {subnet.id: subnet.name for subnet in _subnets_to_detach(deletion_plan)}
    detachments: dict[RouterInterface, AnyChange] = {}
    for interface in deletion_plan.state.all(RouterInterface):
        if interface.subnet_id not in subnet_names:
            continue
        named = replace(interface, name=subnet_names[interface.subnet_id])
        # Neutron refuses to delete an interface while a floating IP or a route leads through it.
        releases = _floating_ips_on_subnet(deletion_plan, interface.subnet_id)
        remaining_ips = [ip for ip, release in releases.items() if release is None]
        if deletion_plan.keep_if_used(named, remaining_ips):
            continue
        route_removals = [change for change in plan.changes if change.resource.id == interface.router_id]
        needs = [*releases.values(), *route_removals]
        detachments[interface] = plan.delete(named, "detach the subnet from its router", needs)
    return detachments


def _floating_ips_on_subnet(deletion_plan: DeletionPlan, subnet_id: str) -> dict[FloatingIP, AnyChange | None]:
    """Return each floating IP that leads into the subnet, with the change that deletes it or its port."""
    state = deletion_plan.state
    ports = {
        port.id: port
        for port in state.all(NetworkAttachment)
        if subnet_id in port.subnet_ids and port.id not in deletion_plan.vanished_ids
    }
    port_deletions = dict(zip(ports, deletion_plan.deletions_of(list(ports.values())), strict=True))
    deletions = deletion_plan.plan.deletions
    ips = [ip for ip in state.all(FloatingIP) if ip.target_id in ports]
    return {ip: deletions.get(ip.id) or port_deletions[ip.target_id] for ip in ips}


def _delete_routers(deletion_plan: DeletionPlan, detachments: dict[RouterInterface, AnyChange]) -> None:
    state = deletion_plan.state
    own_subnet_ids = {subnet.id for subnet in state.owned_by(Subnet, deletion_plan.cluster)}
    kept_subnet_ids = own_subnet_ids - {subnet.id for subnet in _subnets_to_detach(deletion_plan)}
    for router in state.owned_by(Router, deletion_plan.cluster):
        if deletion_plan.keep_if_listed(router):
            continue
        interfaces = [interface for interface in state.all(RouterInterface) if interface.router_id == router.id]
        remaining = [interface for interface in interfaces if interface not in detachments]
        if any(interface.subnet_id in kept_subnet_ids for interface in interfaces):
            deletion_plan.keep_on_request(router, "it is needed by the cluster's subnet, which is kept")
        elif not deletion_plan.keep_if_used(router, remaining):
            deletion_plan.plan.delete(router, MARKED, [detachments[interface] for interface in interfaces])


def _delete_network_with_subnets(
    deletion_plan: DeletionPlan, network: Network, detachments: dict[RouterInterface, AnyChange]
) -> None:
    state, plan = deletion_plan.state, deletion_plan.plan
    if network.default:
        deletion_plan.keep_on_request(network, "it is the region's default network, which cannot be deleted")
        return
    if keep_if_gateway_is_unreadable(deletion_plan, network):
        return
    subnets = [subnet for subnet in state.all(Subnet) if subnet.network_id == network.id]
    ports = users_of_network(deletion_plan, network)

    remaining: list[Resource] = list(deletion_plan.not_deleted(ports))
    for subnet in subnets:
        if deletion_plan.keep_if_listed(subnet) or not subnet.belongs_to(deletion_plan.cluster):
            remaining.append(subnet)
    if deletion_plan.keep_if_listed(network) or deletion_plan.keep_if_used(network, remaining):
        return

    subnet_ids = {network.id, *(subnet.id for subnet in subnets)}  # without subnets, the network's id stands for one
    needs = [*deletion_plan.deletions_of(ports), *_changes_that_free(deletion_plan, subnet_ids, detachments)]
    subnet_deletions = [plan.delete(subnet, MARKED, needs) for subnet in subnets]
    plan.delete(network, MARKED, [*needs, *subnet_deletions])


def _changes_that_free(
    deletion_plan: DeletionPlan, subnet_ids: set[str], detachments: dict[RouterInterface, AnyChange]
) -> list[AnyChange]:
    """Return the deletions of the load balancers and router interfaces that may be on these subnets."""
    changes: list[AnyChange] = []
    # The machines that run a load balancer have ports here too, and those ports do not name the load balancer.
    for deletion in deletion_plan.deletions_of_kind(LoadBalancer):
        if not deletion.resource.subnet_id or deletion.resource.subnet_id in subnet_ids:
            changes.append(deletion)
    for interface, detachment in detachments.items():
        if interface.subnet_id in subnet_ids:
            changes.append(detachment)
    return changes


def _keep_remaining_subnets(deletion_plan: DeletionPlan) -> None:
    """Keep each marked subnet whose network is not deleted. A subnet is deleted only together with its network."""
    own_network_ids = {network.id for network in deletion_plan.state.owned_by(Network, deletion_plan.cluster)}
    for subnet in deletion_plan.unplanned(Subnet):
        if deletion_plan.keep_if_listed(subnet):
            continue
        if subnet.network_id in own_network_ids:
            deletion_plan.plan.keep(subnet, "its network is kept")
        else:
            deletion_plan.plan.keep(subnet, "its network does not have the cluster's mark")
