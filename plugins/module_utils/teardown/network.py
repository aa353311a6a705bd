"""Removes a cluster's own network, router and VPC, each once all that is on it has gone."""

from __future__ import annotations

from dataclasses import replace

from ..cluster.networking import belongs
from ..engine.plan import AnyChange
from ..model.resources import FloatingIP, LoadBalancer, Network, Port, Router, RouterInterface, Subnet, Vpc
from .deletions import MARKED, Sweep


def remove_network(sweep: Sweep) -> None:
    """The routes through it must be in the plan already."""
    sweep.account.expect(Network, Subnet, Router, RouterInterface, Vpc, Port, FloatingIP)
    leaving = leaving_subnets(sweep)
    unlinked = _unlink(sweep, leaving)
    _routers(sweep, unlinked)
    for network in sweep.account.ours(Network, sweep.cluster):
        _network(sweep, network, unlinked)
    _vpcs(sweep)


def leaving_subnets(sweep: Sweep) -> list[Subnet]:
    """The cluster's own, but for those that the user spares or on which something spared needs its way out."""
    account = sweep.account
    spared_networks = {network.id for network in account.all(Network) if sweep.keep_entry(network)}
    in_use = {
        subnet_id
        for port in account.all(Port)
        if port.device_kind != "service" and sweep.is_excused(port)
        for subnet_id in port.subnet_ids
    }
    return [
        subnet
        for subnet in account.ours(Subnet, sweep.cluster)
        if not sweep.keep_entry(subnet) and subnet.network_id not in spared_networks and subnet.id not in in_use
    ]


def _unlink(sweep: Sweep, leaving: list[Subnet]) -> dict[RouterInterface, AnyChange]:
    account, plan = sweep.account, sweep.plan
    names = {subnet.id: subnet.name for subnet in leaving}
    ports = {port.id: port for port in account.all(Port)}
    unlinked: dict[RouterInterface, AnyChange] = {}
    for link in account.all(RouterInterface):
        if link.subnet_id not in names:
            continue
        named = replace(link, name=names[link.subnet_id])
        # Neutron refuses while an address or a route leads through it.
        behind = [
            (ip, port)
            for ip in account.all(FloatingIP)
            if (port := ports.get(ip.target_id)) and link.subnet_id in port.subnet_ids and port.id not in sweep.vanished
        ]
        frees = {ip: sweep.removal_of(ip) or sweep.removal_of(port) for ip, port in behind}
        if not sweep.blocked(named, [ip for ip, change in frees.items() if change is None]):
            routes = [change for change in plan.changes if change.resource.id == link.router_id]
            unlinked[link] = plan.delete(named, "detaches the subnet from its router", [*frees.values(), *routes])
    return unlinked


def _routers(sweep: Sweep, unlinked: dict[RouterInterface, AnyChange]) -> None:
    account = sweep.account
    own = {subnet.id for subnet in account.ours(Subnet, sweep.cluster)}
    staying = own - {subnet.id for subnet in leaving_subnets(sweep)}
    for router in account.ours(Router, sweep.cluster):
        links = [link for link in account.all(RouterInterface) if link.router_id == router.id]
        if sweep.spared(router):
            continue
        if any(link.subnet_id in staying for link in links):
            sweep.excuse(router, "needed by the cluster's subnet, which stays")
        elif not sweep.blocked(router, [link for link in links if link not in unlinked]):
            sweep.plan.delete(router, MARKED, [unlinked[link] for link in links])


def _network(sweep: Sweep, network: Network, unlinked: dict[RouterInterface, AnyChange]) -> None:
    account, plan = sweep.account, sweep.plan
    if network.default:
        sweep.excuse(network, "it is the region's default, which cannot be deleted")
        return
    subnets = [one for one in account.all(Subnet) if one.network_id == network.id]
    ports = [port for port in account.all(Port) if port.network_id == network.id]
    inner_ids = {network.id, *(one.id for one in subnets)}
    blockers = [
        *sweep.staying(ports),
        *(one for one in subnets if sweep.spared(one) or not belongs(one, sweep.cluster)),
    ]
    if sweep.spared(network) or sweep.blocked(network, blockers):
        for subnet in sweep.undecided(Subnet):
            if subnet.network_id == network.id:
                plan.keep(subnet, "its network stays")
        return
    # The machines behind a balancer have ports here too, which do not say whose they are.
    balancers = [
        change
        for change in sweep.deleting(LoadBalancer)
        if isinstance(change.resource, LoadBalancer) and change.resource.subnet_id in ("", *inner_ids)
    ]
    links = [change for link, change in unlinked.items() if link.subnet_id in inner_ids]
    needs = [*map(sweep.removal_of, ports), *balancers, *links]
    inner = [plan.delete(subnet, MARKED, needs) for subnet in subnets]
    plan.delete(network, MARKED, [*needs, *inner])


def _vpcs(sweep: Sweep) -> None:
    for vpc in sweep.account.ours(Vpc, sweep.cluster):
        inside = [network for network in sweep.account.all(Network) if network.vpc_id == vpc.id]
        if not sweep.spared(vpc) and not sweep.blocked(vpc, sweep.staying(inside)):
            sweep.plan.delete(vpc, MARKED, map(sweep.removal_of, inside))
