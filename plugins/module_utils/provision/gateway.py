"""Decides from the cluster file whether the cluster's network has a NAT gateway, and who may use its SSH bastion."""

from __future__ import annotations

from dataclasses import replace

from ..cluster import gateways
from ..engine.plan import Plan
from ..engine.state import CloudState
from ..model.capabilities import Capabilities, Feature
from ..model.errors import some
from ..model.resources import NatGateway, Role
from ..options.cluster_file import ClusterFile
from ..options.modules.network import NetworkOptions
from ..resources.instance_group.member.context import MemberContext
from ..resources.nat_gateway import private_servers
from .file_warnings import is_private
from .step_options import group_options, network_options


def needs_gateway(state: CloudState, file: ClusterFile) -> bool:
    """Return whether the file has private servers on a network of our own, which has no other way to the internet.

    A private group without servers gets no gateway. But it keeps one that exists, so that its address is not lost.
    """
    if not state.capabilities.has(Feature.NAT_GATEWAY) or file.network.existing or file.network.subnet:
        return False
    context = MemberContext(Plan(), state, group_options(file))
    private = [group for group in file.groups if not context.is_public(group)]
    return any(group.wanted_count or gateways.own_gateway(state, file.cluster) for group in private)


def gateway_options(state: CloudState, file: ClusterFile) -> NetworkOptions:
    """Return the options of the network module, with those for the gateway."""
    options = network_options(file)
    if not needs_gateway(state, file):
        return replace(options, nat_gateway=False) if is_pruned(state, file) else options
    if not state.capabilities.has(Feature.GATEWAY_BASTION):
        return replace(options, nat_gateway=True)
    cidrs = tuple(cidr for cidr in file.ssh.allowed_cidrs if ":" not in cidr and cidr != "0.0.0.0/32")
    # Someone who connects only from private ranges reaches the servers directly, and could not reach the bastion.
    cidrs = () if all(map(is_private, cidrs)) else cidrs
    return replace(options, nat_gateway=True, ssh_allowed_cidrs=cidrs, ssh_public_key=file.ssh.public_key)


def is_pruned(state: CloudState, file: ClusterFile) -> bool:
    """Return whether slipway_prune can delete the cluster's gateway now."""
    if not file.prune or needs_gateway(state, file):
        return False
    network = gateways.recorded_network(state, file.cluster)
    return network is not None and state.is_readable(NatGateway, file.cluster) and not private_servers(state, network)


def keep_unneeded_gateway(plan: Plan, state: CloudState, file: ClusterFile) -> None:
    """List a gateway that the file does not need as kept. `state` includes the plan's changes."""
    if not needs_gateway(state, file) and (network := gateways.recorded_network(state, file.cluster)):
        if users := sorted(server.name for server in private_servers(state, network)):
            reason = f"no group of the file is private, but it is still used by {some(users)}"
        else:
            reason = "no group of the file is private. Set slipway_prune to delete it, and to lose its public address"
        for resource in gateways.own_resources(state, file.cluster):
            plan.keep(resource, reason)


def bastion_notices(capabilities: Capabilities, plan: Plan, file: ClusterFile) -> list[str]:
    """Return why a bastion group gets no server, if the plan creates the gateway that takes its place."""
    new = [change.resource for change in plan.changes if change.before is None and isinstance(change.after, NatGateway)]
    if not (new and capabilities.gateway_overrides_public_ip):
        return []
    return [
        f"Group {group.name} gets no server. The SSH bastion of NAT gateway {new[0].name} takes its place."
        for group in file.groups
        if group.role is Role.BASTION and group.wanted_count
    ]
