"""Plans the NAT gateway of a cluster's own network, with its public address and its SSH bastion."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..cluster import gateways, membership, networking
from ..engine.diff import differences
from ..engine.placeholders import is_placeholder
from ..engine.plan import AnyChange, Plan
from ..engine.queries import project_ssh_keys
from ..engine.state import CloudState
from ..model import names
from ..model.capabilities import AddressMode, Feature
from ..model.errors import CloudError, some
from ..model.marks import GATEWAY, Mark, Part, digest
from ..model.resources import NatGateway, NatGatewayAddress, Network, Server, Status
from ..options.modules.network import NetworkOptions

_KEY_IN_PROJECT = (
    "The SSH bastion of a NAT gateway accepts only the project's SSH keys, and the cluster's key is not among them. "
    "So this run adds the key to the project, and removes it as soon as the bastion has copied it. "
    "Any other server of the project that boots in those seconds accepts the key until its next boot."
)


def plan_gateway(plan: Plan, state: CloudState, want: NetworkOptions, network: Network) -> None:
    """Create, repair or delete the gateway. If the options say nothing about it, nothing is read or changed."""
    if not state.capabilities.has(Feature.NAT_GATEWAY):
        return
    has_ssh_options = want.ssh_allowed_cidrs is not None or want.ssh_public_key is not None
    if want.nat_gateway or (want.nat_gateway is None and has_ssh_options and gateways.own_gateway(state, want.cluster)):
        _ensure(plan, state, want, network)
    elif want.has_bastion_options:
        cause = (
            "ssh_allowed_cidrs and ssh_public_key are for the SSH bastion of its NAT gateway, and it would have none"
        )
        plan.refuse("The network", cause, "Set nat_gateway: true, or remove those options")
    elif want.nat_gateway is False and gateways.is_recorded(network):
        _remove(plan, state, want.cluster, network)


def private_servers(state: CloudState, network: Network) -> list[Server]:
    """Return the servers that reach the internet only through the network's gateway."""
    servers = gateways.servers_on(state, network.id)
    public = membership.public_addresses(state, servers)
    return [server for server in servers if server.id not in public]


def _ensure(plan: Plan, state: CloudState, want: NetworkOptions, network: Network) -> None:
    if not gateways.own_gateway(state, want.cluster) and _has_other_gateway(state, want.cluster, network):
        return
    _require_readable(state, want.cluster)
    have = state.marked(NatGateway, Mark(want.cluster, Part.NAT_GATEWAY))
    plan.wait_if_busy(have)
    if have and have.status in (Status.STOPPED, Status.PAUSED):
        cause = f"it is {have.state}, so the private servers cannot reach the internet"
        raise CloudError(have.label, cause, f"Look at it in the console of {state.capabilities.cloud}, and run again")
    record = (
        None if gateways.is_recorded(network) else _record(plan, network, "yes", "record that it has a NAT gateway")
    )
    if have is None or have.status in (Status.ERROR, Status.DELETING):
        _check_new_route(plan, state, want.cluster, network)
        _create(plan, state, want, network, have, record)
        return
    routed = replace(have, network_id=network.id, is_default_route=True, translates=True)
    if routed != have:
        _check_new_route(plan, state, want.cluster, network)
    after = _with_bastion(plan, state, want, routed)
    if after != have:
        plan.update(have, after, ", ".join(_reasons(have, after, network)), [record])


def _has_other_gateway(state: CloudState, cluster: str, network: Network) -> bool:
    """Return whether someone has given the network a gateway of their own. Then it needs no second one."""
    found = networking.nat_gateways(state, networking.as_subnet(network))
    return any(gateway.is_default_route and gateway.translates and not gateway.belongs_to(cluster) for gateway in found)


def _require_readable(state: CloudState, cluster: str) -> None:
    state.prefetch(NatGateway, NatGatewayAddress, cluster=cluster)
    for kind in (NatGateway, NatGatewayAddress):
        if kind in state.unreadable:
            raise state.unreadable[kind]


def _record(plan: Plan, network: Network, value: str, reason: str, *needs: AnyChange) -> AnyChange:
    mark = network.mark and network.mark.with_attributes(**{GATEWAY: value})
    latest = next((change for change in plan.changes if change.resource.id == network.id), None)
    return plan.update(network, replace(network, mark=mark), reason, [latest, *needs])


def _check_new_route(plan: Plan, state: CloudState, cluster: str, network: Network) -> None:
    """Refuse a default route that would cut off the public servers on the network."""
    if not state.capabilities.gateway_overrides_public_ip or is_placeholder(network.id):
        return
    servers = gateways.servers_on(state, network.id)
    addresses = membership.public_addresses(state, servers)
    if public := sorted(server.name for server in servers if server.id in addresses):
        cause = (
            f"private servers need a NAT gateway, but on {state.capabilities.cloud} its default route would stop "
            f"{some(public)} from answering on public addresses, even for SSH"
        )
        remedy = (
            "Keep every group of this cluster public. For private servers, "
            "build a new cluster in which every group has public_ip: false"
        )
        plan.refuse(f"Cluster {cluster!r}", cause, remedy)
    elif running := sorted(server.name for server in servers if server.has_run):
        plan.warn(
            "A running server learns the route of a NAT gateway only when it renews its DHCP lease, which can take "
            f"a day. To give them the route at once, restart these servers one by one: {some(running)}."
        )


def _create(
    plan: Plan,
    state: CloudState,
    want: NetworkOptions,
    network: Network,
    failed: NatGateway | None,
    record: AnyChange | None,
) -> None:
    capabilities = state.capabilities
    deletion = plan.delete(failed, f"it is {failed.state or failed.status}, and is replaced") if failed else None
    wanted = NatGateway(
        name=names.nat_gateway(want.cluster),
        mark=Mark(want.cluster, Part.NAT_GATEWAY),
        network_id=network.id,
        size=(failed and failed.size) or capabilities.gateway_size,
        is_default_route=True,
    )
    if capabilities.gateway_address is AddressMode.AT_CREATION:
        address = _address(plan, state, want.cluster, failed, record)
        wanted = replace(wanted, zone=address.zone, address=address.address, address_id=address.id)
    wanted = _with_bastion(plan, state, want, wanted)
    reasons = ["lets servers without a public address reach the internet"]
    if wanted.bastion_cidrs:
        reasons.append(f"SSH bastion for {', '.join(sorted(wanted.bastion_cidrs))}")
    reasons += _key_reasons(wanted)
    plan.create(wanted, "; ".join(reasons), [record, deletion], [] if wanted.address_id else ["address"])


def _address(
    plan: Plan, state: CloudState, cluster: str, failed: NatGateway | None, record: AnyChange | None
) -> NatGatewayAddress:
    mark = Mark(cluster, Part.NAT_GATEWAY_ADDRESS)
    have = state.marked(NatGatewayAddress, mark)
    if have is None:
        wanted = NatGatewayAddress(name=names.nat_gateway(cluster), mark=mark, zone=state.capabilities.gateway_zone)
        return plan.create(wanted, "the public address of the NAT gateway", [record], ["address"]).resource
    if have.gateway_id not in ("", failed and failed.id):
        cause = f"{have.address} is meant for the cluster's NAT gateway, but gateway {have.gateway_id} has it"
        raise CloudError(have.label, cause, "Give that gateway another address, or remove this address's tags")
    return have


def _with_bastion(plan: Plan, state: CloudState, want: NetworkOptions, gateway: NatGateway) -> NatGateway:
    """Return the gateway with the SSH bastion that the options ask for. An option that is left out changes nothing."""
    if not state.capabilities.has(Feature.GATEWAY_BASTION):
        return gateway
    cidrs = gateway.bastion_cidrs if want.ssh_allowed_cidrs is None else frozenset(want.ssh_allowed_cidrs)
    if not cidrs:
        return replace(gateway, bastion_cidrs=cidrs, bastion_key_digest="")
    key = want.ssh_public_key
    if not key or (gateway.bastion_cidrs and gateway.bastion_key_digest == digest(key)):
        return replace(gateway, bastion_cidrs=cidrs)
    # A key with a mark is in the project only for a moment.
    is_in_project = any(found.public_key == key and not found.mark for found in state.read(project_ssh_keys()))
    if not is_in_project:
        plan.warn(_KEY_IN_PROJECT)
    return replace(
        gateway, bastion_cidrs=cidrs, bastion_key_digest=digest(key), bastion_key="" if is_in_project else key
    )


def _reasons(have: NatGateway, after: NatGateway, network: Network) -> Iterator[str]:
    if not (have.network_id == network.id and have.is_default_route and have.translates):
        yield f"make it the default route of network {network.name}"
    for phrase in differences(have, replace(have, bastion_cidrs=after.bastion_cidrs)):
        yield phrase.replace("bastion_cidrs", "SSH bastion")
    if after.bastion_key_digest != have.bastion_key_digest:
        yield "give its SSH bastion the cluster's key" if after.bastion_key_digest else "turn its SSH bastion off"
    yield from _key_reasons(after)


def _key_reasons(gateway: NatGateway) -> list[str]:
    return ["the cluster's SSH key is in the project while the bastion copies it"] if gateway.bastion_key else []


def _remove(plan: Plan, state: CloudState, cluster: str, network: Network) -> None:
    _require_readable(state, cluster)
    deletions: list[AnyChange] = []
    for gateway in state.owned_by(NatGateway, cluster):
        if users := sorted(server.name for server in private_servers(state, network)):
            cause = f"it is not deleted, because {some(users)} would no longer reach the internet"
            raise CloudError(gateway.label, cause, "First delete those servers, or replace them with public ones")
        if gateway.other_network_ids:
            cause = f"it is not deleted, because other networks use it too ({some(gateway.other_network_ids)})"
            raise CloudError(gateway.label, cause, "First detach it from those networks")
        deletions.append(plan.delete(gateway, "no server needs it. Its public address cannot be recovered"))
    deleted_ids = {"", *(change.resource.id for change in deletions)}
    for address in state.owned_by(NatGatewayAddress, cluster):
        if address.gateway_id in deleted_ids:
            deletions.append(plan.delete(address, "its NAT gateway is no longer needed", list(deletions)))
    _record(plan, network, "", "record that it has no NAT gateway", *deletions)
