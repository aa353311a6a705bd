"""The routes that a cloud controller adds for its nodes' pods. They carry no mark, so the next hop must tell."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

from ..cluster.discovery import cluster_servers
from ..cluster.networking import as_range, contains
from ..engine import diff
from ..engine.plan import AnyChange, Plan
from ..engine.state import CloudState, named
from ..model.capabilities import Feature
from ..model.errors import suggest
from ..model.resources import NetworkAttachment, Route, Router, RouterInterface, Server, Subnet
from ..model.words import count
from ..options.modules.cleanup import RouteCleanupOptions


@dataclass
class RoutePlan(Plan):
    routers: list[tuple[Router, frozenset[Route]]] = field(default_factory=list)  # each with the routes that go


def next_hops(state: CloudState, subnets: Iterable[Subnet], servers: Iterable[Server]) -> defaultdict[str, list[str]]:
    """By router id, the ranges behind it that are the cluster's. Neighbours use the same ranges behind theirs."""
    ranges = [(subnet.id, subnet.cidr) for subnet in subnets]
    ids = {server.id for server in servers}
    for port in state.all(NetworkAttachment) if ids else ():
        if port.device_id in ids:
            ranges += zip(port.subnet_ids, map(as_range, port.addresses), strict=False)
    hops: defaultdict[str, list[str]] = defaultdict(list)
    for link in state.all(RouterInterface):
        hops[link.router_id] += [cidr for subnet_id, cidr in ranges if subnet_id == link.subnet_id]
    return hops


def leading_to(router: Router, cidrs: Collection[str]) -> frozenset[Route]:
    return frozenset(route for route in router.routes if any(contains(cidr, route.next_hop) for cidr in cidrs))


def remove_routes(plan: Plan, router: Router, cidrs: Collection[str]) -> AnyChange | None:
    to_delete = leading_to(router, cidrs)
    if not to_delete:
        return None
    reason = f"remove {count(len(to_delete), 'route')} to the cluster: {', '.join(diff.plain(to_delete))}"
    return plan.update(router, replace(router, routes=router.routes - to_delete), reason)


def plan_route_cleanup(state: CloudState, want: RouteCleanupOptions) -> RoutePlan:
    plan = RoutePlan()
    if not want.cluster and not (want.router and want.cidrs):
        plan.refuse("cluster", "it is required, unless router and cidrs are both given", "Add it")
    elif want.router and not state.capabilities.has(Feature.ROUTER):
        plan.errors.append(state.capabilities.unsupported_error(Feature.ROUTER, f"Router {want.router!r}"))
    elif state.capabilities.has_routers:
        _plan_routers(plan, state, want)
    return plan


def _plan_routers(plan: RoutePlan, state: CloudState, want: RouteCleanupOptions) -> None:
    hops: dict[str, list[str]] = {}
    if not (want.router and want.cidrs):
        state.prefetch(Router, RouterInterface, Subnet, Server, NetworkAttachment)
        hops = next_hops(state, state.owned_by(Subnet, want.cluster), cluster_servers(state, want.cluster))
    routers = [router for router in state.all(Router) if hops.get(router.id)]
    if want.router:
        found = named(state.all(Router), want.router)
        routers = [found] if found else []
        if not found:
            nearest = suggest(want.router, (router.name for router in state.all(Router) if router.name))
            plan.warn(f"Router {want.router!r} does not exist, so it has no routes to remove. {nearest}.")
    elif want.cidrs and not routers:
        plan.warn(
            f"No router is connected to a subnet or server of cluster {want.cluster!r}. "
            "Name the router in the router option."
        )
    for router in routers:
        cidrs = want.cidrs or hops.get(router.id, ())
        if router.routes and not cidrs:
            plan.warn(
                f"Router {router.name or router.id!r} is not connected to a subnet or server of cluster "
                f"{want.cluster!r}. To remove routes from it, give the ranges of their next hops in the cidrs option."
            )
        remove_routes(plan, router, cidrs)
        plan.routers.append((router, leading_to(router, cidrs)))
