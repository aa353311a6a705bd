"""The whole of provisioning: the modules' own planners in the role's order, each on the outcome of those before."""

from __future__ import annotations

import ipaddress
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from ..cluster import api, membership, networking
from ..engine.placeholders import is_placeholder
from ..engine.plan import Action, AnyChange, Plan
from ..engine.state import CloudState, duplicate
from ..model import names
from ..model.errors import CloudError
from ..model.marks import Part
from ..model.resources import (
    DnsRecord,
    Firewall,
    FloatingIP,
    LoadBalancer,
    Network,
    PlacementGroup,
    Port,
    Resource,
    Router,
    RouterInterface,
    Server,
    Subnet,
    Volume,
    Vpc,
)
from ..options.cluster_file import ClusterFile
from ..options.modules.cluster_protection import ProtectionOptions
from ..resources.cluster_protection import plan_protection
from ..resources.dns_record import plan_dns
from ..resources.firewall import plan_firewall
from ..resources.instance_group.plan import plan_groups
from ..resources.load_balancer.plan import plan_load_balancer
from ..resources.network import plan_network
from .file_warnings import file_warnings
from .quota import shortages
from .step_options import balancer_options, dns_options, firewall_options, group_options, network_options

T = TypeVar("T")
# The gateway, DHCP, the balancer's address and its own machines.
_RESERVED_ADDRESSES = 6
# The planners look these parts up only to create what uses them.
_SUPPORTING_PARTS: dict[str, type[Resource]] = {
    Part.VPC: Vpc,
    Part.PLACEMENT_GROUP: PlacementGroup,
    Part.PORT: Port,
    Part.MEMBER_ADDRESS: FloatingIP,
    Part.BALANCER_ADDRESS: FloatingIP,
}


@dataclass
class Steps(Plan):
    """A plan, and the options of each task that has a part in it."""

    options: dict[str, Any] = field(default_factory=dict)

    def add(self, step: str, state: CloudState, planner: Callable[[CloudState, T], Plan], options: T) -> None:
        with self.collecting_errors():
            plan = planner(state.after(self.changes), options)
            self.extend(plan)
            if plan.changes:
                self.options[step] = options


def plan_provision(state: CloudState, file: ClusterFile) -> Steps:
    kinds = [
        Vpc,
        Network,
        Subnet,
        Router,
        RouterInterface,
        Firewall,
        Server,
        PlacementGroup,
        Volume,
        FloatingIP,
        LoadBalancer,
        DnsRecord,
    ]
    state.prefetch(*kinds, Port, cluster=file.cluster)
    steps = Steps()
    steps.add("network", state, plan_network, network_options(file))
    balancer = None
    with steps.collecting_errors():
        _refuse_new_api_address(state, file)
        balancer = balancer_options(state, file) if file.api.load_balancer else None
    if balancer and _lacks_api_address(state, file):
        steps.add("start_load_balancer", state, plan_load_balancer, balancer)
    firewall = firewall_options(state, file)
    steps.add("firewall", state, plan_firewall, firewall)
    if file.protected is not None:
        # After the firewalls, so that there is a cluster to protect, and before anything that holds data.
        steps.add("cluster_protection", state, plan_protection, ProtectionOptions(file.cluster, file.protected))
    steps.add("instance_group", state, plan_groups, group_options(file))
    # New members' public addresses may have to be admitted, and a pruned group's firewall can now go.
    steps.add("adjust_firewall", state, plan_firewall, firewall)
    if balancer:
        steps.add("load_balancer", state, plan_load_balancer, balancer)
    if "start_load_balancer" in steps.options:
        steps.options["load_balancer"] = balancer  # if only to wait for it
    steps.add("dns_record", state, plan_dns, dns_options(file))
    with steps.collecting_errors():
        _refuse_late_balancer(state, steps, file)
    with steps.collecting_errors():
        after = state.after(steps.changes)
        subnet = networking.require_subnet(after, file.cluster, file.network.existing, file.network.subnet)
        _refuse_new_network(state, file, subnet)
        _check_room(subnet, file)
    with steps.collecting_errors():
        steps.errors += _duplicates(state.after(steps.changes), file.cluster)
    steps.errors += shortages(state, steps.changes)
    _warn(steps, state, file)
    return steps


def _duplicates(state: CloudState, cluster: str) -> list[CloudError]:
    """What overlapping runs left beside a working cluster would be billed unseen, and block a later repair."""
    twins = defaultdict(list)
    for part, kind in _SUPPORTING_PARTS.items():
        for resource in state.owned_by(kind, cluster, part):
            twins[resource.mark, resource.zone].append(resource)
    return [duplicate(found) for found in twins.values() if len(found) > 1]


def _lacks_api_address(state: CloudState, file: ClusterFile) -> bool:
    """Then the balancer goes first: it is slow to come up, and user data may need its address."""
    try:
        changes = plan_load_balancer(state, balancer_options(state, file)).changes
    except CloudError:
        return True
    new = any(change.action is Action.CREATE or isinstance(change.resource, FloatingIP) for change in changes)
    return new or api.api_balancer(state, file.cluster) is None


def _refuse_new_api_address(state: CloudState, file: ClusterFile) -> None:
    have = api.api_balancer(state, file.cluster)
    if have is None:
        return
    endpoint = api.balancer_endpoint(state, have)
    if not file.api.load_balancer:
        cause = f"load_balancer: false would give up the API address {endpoint.address}"
        remedy = f"If you mean that, first delete {have.name} with the load_balancer module and state: absent"
        raise CloudError("slipway_api", cause, remedy)
    if endpoint.public and not file.api.public:
        cause = f"public: false would give up the API address {endpoint.public}"
        remedy = (
            f"If you mean that, first delete {have.name} with the load_balancer module. "
            "On some clouds, that module can also make it private with public: false"
        )
        raise CloudError("slipway_api", cause, remedy)


def _refuse_late_balancer(state: CloudState, steps: Steps, file: ClusterFile) -> None:
    """A balancer that was deleted comes back, but a first one would shut off the server that is the API now."""
    if "start_load_balancer" not in steps.options or api.api_balancer(state, file.cluster):
        return
    servers = membership.control_plane(membership.members(state, file.cluster))
    if len(servers) != 1 or not servers[0].server.has_run:
        return
    address = api.endpoint(state, file.cluster, replace(file.api, load_balancer=False)).public
    if address and any(_shuts_off(change, address, servers[0].group, file.api.port) for change in steps.changes):
        cause = f"a load balancer would give up the API address {address}"
        name = names.api_balancer(file.cluster)
        remedy = f"Set load_balancer: false or, if you mean that, first create {name} with the load_balancer module"
        raise CloudError("slipway_api", cause, remedy)


def _shuts_off(change: AnyChange, address: str, group: str, port: int) -> bool:
    before, after = change.before, change.after
    if isinstance(before, Firewall) and isinstance(after, Firewall) and before.mark and before.mark.group == group:
        return any(rule.first_port == port for rule in before.rules - after.rules)
    return isinstance(before, FloatingIP) and after is None and before.address == address


def _refuse_new_network(state: CloudState, file: ClusterFile, subnet: Subnet) -> None:
    """Servers stay where they are, so new ones elsewhere would split the cluster."""
    servers = [member.server for member in membership.members(state, file.cluster) if member.server.private_ip]
    addresses = [address for server in servers for address in (server.private_ip, *server.private_ips)]
    if servers and (
        is_placeholder(subnet.id) or not any(networking.contains(subnet.cidr, address) for address in addresses)
    ):
        cause = f"its servers, such as {servers[0].name} at {servers[0].private_ip}, cannot move to {subnet.name!r}"
        remedy = (
            "Put slipway_network.existing and slipway_network.subnet back as they were, or tear the cluster down first"
        )
        raise CloudError(f"Cluster {file.cluster!r}", cause, remedy)


def _check_room(subnet: Subnet, file: ClusterFile) -> None:
    if is_placeholder(subnet.cidr):
        return
    network = ipaddress.ip_network(subnet.cidr)
    servers = sum(group.wanted_count for group in file.groups)
    if servers + _RESERVED_ADDRESSES > network.num_addresses:
        raise CloudError(f"cidr {subnet.cidr}", f"it has no room for {servers} servers", "Choose a larger range")
    for pods in file.network.pod_cidrs:
        if network.overlaps(ipaddress.ip_network(pods)):
            raise CloudError(
                f"pod_cidrs {pods}", f"it overlaps the servers' range {subnet.cidr}", "Choose another range"
            )


def _warn(steps: Steps, state: CloudState, file: ClusterFile) -> None:
    for text in file_warnings(file):
        steps.warn(text)
    if not file.ssh.allowed_cidrs:
        steps.warn("SSH is open to nobody outside the cluster. Set slipway_ssh.allowed_cidrs to reach the servers.")
    if steps.errors or "start_load_balancer" not in steps.options:
        return
    address = api.endpoint(state.after(steps.changes), file.cluster, file.api).address
    running = any(server.has_run for server in state.owned_by(Server, file.cluster))
    if running and is_placeholder(address):
        steps.warn(api.NEW_ADDRESS)
