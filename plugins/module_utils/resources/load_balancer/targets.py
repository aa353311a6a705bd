"""Turns the targets option into backends: server ids or addresses, as the cloud needs them."""

from __future__ import annotations

from ...cluster import membership, networking
from ...engine.plan import Plan
from ...engine.state import CloudState, resolve
from ...model.capabilities import BalancerFeatures
from ...model.errors import CloudError, suggest
from ...model.resources import Server, Status, Subnet
from ...options.modules.load_balancer import LoadBalancerOptions, TargetsSpec


def wanted_backends(
    plan: Plan, state: CloudState, want: LoadBalancerOptions, features: BalancerFeatures, subnet: Subnet | None
) -> frozenset[str] | None:
    """Return the backends for every listener, or None if the targets option is left out."""
    targets = want.targets
    if targets is None:
        return None
    if targets.addresses and features.targets_servers:
        cause = f"a {state.capabilities.cloud} load balancer sends to servers, not to addresses"
        plan.refuse(f"Load balancer {want.name!r}", cause, "List the servers under targets.servers")
    named = [resolve(state.all(Server), reference, "Server") for reference in targets.servers]
    servers = [*named, *_member_targets(state, want, targets)]
    backends = {server.id: backend_of(server, features, subnet) for server in servers}
    if not (features.targets_servers or features.needs_subnet):
        backends |= _public_backends(state, named, subnet)
    plan.wait_if_busy(*(server for server in servers if not backends[server.id] or features.targets_servers))
    for server in named:
        if not backends[server.id]:
            remedy = "Put both on one network with the network option, or give the server a public address"
            plan.refuse(server.label, f"it has no address that load balancer {want.name!r} can reach", remedy)
    return frozenset({*targets.addresses, *filter(None, backends.values())})


def _public_backends(state: CloudState, servers: list[Server], subnet: Subnet | None) -> dict[str, str]:
    """Return the public address of each server that shares no private network with the load balancer, by server id.

    The address is empty for a server that has none.
    """
    outside_network = [server for server in servers if subnet is None or not server.private_ip]
    public = membership.public_addresses(state, outside_network)
    return {server.id: public.get(server.id, "") for server in outside_network}


def backend_of(server: Server, features: BalancerFeatures, subnet: Subnet | None = None) -> str:
    """Return the id or address under which a load balancer reaches the server. An address in `subnet` is preferred."""
    if features.targets_servers:
        return server.id
    nearest = (address for address in server.private_ips if subnet and networking.contains(subnet.cidr, address))
    return next(nearest, server.private_ip or server.public_ip)


def _member_targets(state: CloudState, want: LoadBalancerOptions, targets: TargetsSpec) -> list[Server]:
    if not (targets.role or targets.groups):
        return []
    if not want.cluster:
        raise CloudError(
            f"Load balancer {want.name!r}", "targets by role or group need a cluster", "Set the cluster option"
        )
    all_members = membership.members(state, want.cluster)
    groups = {member.group for member in all_members}
    for name in targets.groups:
        if name not in groups:
            raise CloudError(f"Group {name!r}", f"cluster {want.cluster!r} has no server in it", suggest(name, groups))
    chosen = [
        member.server
        for member in all_members
        if member.is_counted and (member.role is targets.role or member.group in targets.groups)
    ]
    return [server for server in chosen if server.has_run or server.status is not Status.ERROR]


def servers_for_reasons(state: CloudState, want: LoadBalancerOptions) -> list[Server]:
    """Return the servers whose names a reason may use. Choosing the targets has already read them."""
    targets = want.targets
    if targets is None:
        return []
    if targets.servers and state.capabilities.balancer(want.driver).targets_servers:
        return state.all(Server)
    # Other networks may use the same private addresses, so an address does not identify any other server.
    servers = [resolve(state.all(Server), reference, "Server") for reference in targets.servers]
    if want.cluster and (targets.role or targets.groups or targets.servers):
        servers += state.owned_by(Server, want.cluster)
    return servers
