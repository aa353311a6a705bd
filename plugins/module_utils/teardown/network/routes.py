"""Removes the routes that the CCM adds for the pods of each node. A route has no mark, so its next hop decides."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

from ...cluster.discovery import cluster_servers
from ...cluster.networking import as_range, contains
from ...engine import diff
from ...engine.plan import AnyChange, Plan
from ...engine.state import CloudState, named
from ...model.capabilities import Feature
from ...model.errors import suggest
from ...model.resources import NetworkAttachment, Route, Router, RouterInterface, Server, Subnet
from ...model.words import count
from ...options.modules.cleanup import RouteCleanupOptions


@dataclass
class RoutePlan(Plan):
    """The plan of the route_cleanup module."""

    routers: list[tuple[Router, frozenset[Route]]] = field(default_factory=list)  # each with the routes to remove


def next_hop_ranges(
    state: CloudState, subnets: Iterable[Subnet], servers: Iterable[Server]
) -> defaultdict[str, list[str]]:
    """Return the ranges of these subnets and the addresses of these servers, by the id of their router.

    A range counts only on its own router, because other clusters use the same private ranges on theirs.
    """
    ranges_by_subnet = defaultdict(list)
    for subnet in subnets:
        ranges_by_subnet[subnet.id].append(subnet.cidr)
    if server_ids := {server.id for server in servers}:
        for port in state.all(NetworkAttachment):
            if port.device_id in server_ids:
                for subnet_id, address in zip(port.subnet_ids, port.addresses, strict=False):
                    ranges_by_subnet[subnet_id].append(as_range(address))
    ranges: defaultdict[str, list[str]] = defaultdict(list)
    for interface in state.all(RouterInterface):
        ranges[interface.router_id] += ranges_by_subnet[interface.subnet_id]
    return ranges


def routes_to(router: Router, cidrs: Collection[str]) -> frozenset[Route]:
    """Return the routes of a router whose next hop is in one of the ranges."""
    # On a shared subnet there is one range and one route for each server, so those are not compared pair by pair.
    single_addresses = {cidr for cidr in cidrs if cidr.endswith("/32") and ":" not in cidr}
    other_ranges = set(cidrs) - single_addresses
    return frozenset(
        route
        for route in router.routes
        if f"{route.next_hop}/32" in single_addresses or any(contains(cidr, route.next_hop) for cidr in other_ranges)
    )


def remove_routes(plan: Plan, router: Router, routes: frozenset[Route]) -> AnyChange | None:
    """Plan the update that removes these routes from the router. Return None if there are no routes."""
    if not routes:
        return None
    reason = f"remove {count(len(routes), 'route')} to the cluster: {', '.join(diff.plain(routes))}"
    return plan.update(router, replace(router, routes=router.routes - routes), reason)


def plan_route_cleanup(state: CloudState, want: RouteCleanupOptions) -> RoutePlan:
    """Plan the route_cleanup module."""
    plan = RoutePlan()
    if not want.cluster and not (want.router and want.cidrs):
        plan.refuse("cluster", "it is required, unless router and cidrs are both given", "Add it")
    elif want.router and not state.capabilities.has(Feature.ROUTER):
        plan.errors.append(state.capabilities.unsupported_error(Feature.ROUTER, f"Router {want.router!r}"))
    elif state.capabilities.has_routers:
        _plan_routers(plan, state, want)
    return plan


def _plan_routers(plan: RoutePlan, state: CloudState, want: RouteCleanupOptions) -> None:
    ranges: dict[str, list[str]] = {}
    if not (want.router and want.cidrs):
        state.prefetch(Router, RouterInterface, Subnet, Server, NetworkAttachment)
        ranges = next_hop_ranges(state, state.owned_by(Subnet, want.cluster), cluster_servers(state, want.cluster))
    for router in _routers_to_clean(plan, state, want, ranges):
        cidrs = want.cidrs or ranges.get(router.id, ())
        if router.routes and not cidrs:
            plan.warn(
                f"Router {router.name or router.id!r} is not connected to a subnet or server of cluster "
                f"{want.cluster!r}. To remove routes from it, give the ranges of their next hops in the cidrs option."
            )
        routes = routes_to(router, cidrs)
        remove_routes(plan, router, routes)
        plan.routers.append((router, routes))


def _routers_to_clean(
    plan: Plan, state: CloudState, want: RouteCleanupOptions, ranges: dict[str, list[str]]
) -> list[Router]:
    """Return the router that the options name, or else those that are connected to the cluster."""
    all_routers = state.all(Router)
    if want.router:
        if found := named(all_routers, want.router):
            return [found]
        nearest = suggest(want.router, (router.name for router in all_routers if router.name))
        plan.warn(f"Router {want.router!r} does not exist, so it has no routes to remove. {nearest}.")
        return []

    connected = [router for router in all_routers if ranges.get(router.id)]
    if want.cidrs and not connected:
        plan.warn(
            f"No router is connected to a subnet or server of cluster {want.cluster!r}. "
            "Name the router in the router option."
        )
    return connected
