"""Deletes a cluster's NAT gateway after the servers that use it, and then the gateway's address."""

from __future__ import annotations

from ...cluster import gateways
from ...engine.plan import Plan
from ...model.errors import CloudError, some
from ...model.resources import NatGateway, NatGatewayAddress, Network, NetworkAttachment, Resource
from ..deletions import DeletionPlan


def delete_gateways(deletion_plan: DeletionPlan) -> None:
    state, cluster = deletion_plan.state, deletion_plan.cluster
    state.prefetch(NatGateway, NatGatewayAddress)
    for gateway in deletion_plan.unplanned(NatGateway):
        _delete_gateway(deletion_plan, gateway)
    own = {gateway.id: gateway for gateway in state.owned_by(NatGateway, cluster)}
    for address in deletion_plan.unplanned(NatGatewayAddress):
        if address.gateway_id and address.gateway_id not in own:
            deletion_plan.plan.keep(
                address, f"it is attached to gateway {address.gateway_id}, which is not being deleted"
            )
        else:
            deletion_plan.delete_after_users(address, [own[address.gateway_id]] if address.gateway_id else [])


def _delete_gateway(deletion_plan: DeletionPlan, gateway: NatGateway) -> None:
    state, plan = deletion_plan.state, deletion_plan.plan
    if deletion_plan.keep_if_listed(gateway):
        return
    network = state.by_id(Network, gateway.network_id)
    if network and deletion_plan.keep_list_entry(network):
        deletion_plan.keep_on_request(gateway, "it is needed by the cluster's network, which is kept")
    elif gateway.other_network_ids:
        cause = f"other networks use it too ({some(gateway.other_network_ids)})"
        plan.keep(gateway, cause)
        plan.blockers.append(CloudError(gateway.label, cause, "Detach it from those networks, and then run again"))
    else:
        # A load balancer that is kept does not need the gateway.
        users = [
            port
            for port in _attachments(deletion_plan, gateway.network_id)
            if not (port.device_kind == "load_balancer" and deletion_plan.is_kept_on_request(port))
        ]
        deletion_plan.delete_after_users(gateway, users)


def released_gateway_address(plan: Plan) -> str:
    """Return the gateway's public address if the plan releases it, or else ""."""
    for change in plan.deletions.values():
        deleted = change.resource
        if isinstance(deleted, NatGatewayAddress) or (isinstance(deleted, NatGateway) and not deleted.address_id):
            return deleted.address
    return ""


def users_of_network(deletion_plan: DeletionPlan, network: Network) -> list[Resource]:
    """Return what is on a network. The cluster's gateway stands in for its own attachment."""
    found = deletion_plan.state.skipping_unreadable().all(NatGateway)
    attached = [gateway for gateway in found if network.id in (gateway.network_id, *gateway.other_network_ids)]
    return [*_attachments(deletion_plan, network.id), *attached]


def _attachments(deletion_plan: DeletionPlan, network_id: str) -> list[NetworkAttachment]:
    """Return the attachments to a network, without those of the cluster's gateway."""
    state = deletion_plan.state
    own = {gateway.attachment_id for gateway in state.owned_by(NatGateway, deletion_plan.cluster)} - {""}
    return [
        port for port in state.all(NetworkAttachment) if port.network_id == network_id and port.device_id not in own
    ]


def keep_if_gateway_is_unreadable(deletion_plan: DeletionPlan, network: Network) -> bool:
    """Keep a network whose gateway this run cannot see, and fail at the end. Return whether it is kept."""
    unreadable = deletion_plan.state.unreadable
    error = unreadable.get(NatGateway) or unreadable.get(NatGatewayAddress)
    if error is None or not gateways.is_recorded(network):
        return False
    deletion_plan.plan.keep(network, "it may still have a NAT gateway")
    cause = f"it may still have a NAT gateway, which costs money, and {error.cause}"
    deletion_plan.plan.blockers.append(CloudError(network.label, cause, error.remedy))
    return True
