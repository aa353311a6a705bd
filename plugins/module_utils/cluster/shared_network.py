"""What a cluster may do on an existing network, which other projects may own or use."""

from __future__ import annotations

from collections.abc import Collection

from ..engine.state import CloudState
from ..model.errors import CloudError
from ..model.resources import Network, Port, Subnet

_OWN_NETWORK = "remove existing and subnet, so that the cluster gets its own network"


def is_shared(state: CloudState, subnet: Subnet) -> bool:
    """Return whether other projects can have addresses in the subnet."""
    if subnet.foreign:
        return True
    if subnet.mark or not state.capabilities.has_external_networks:
        return False
    network = state.by_id(Network, subnet.network_id)
    return bool(network and (network.is_shared or network.external))


def check_new_port(state: CloudState, subnet: Subnet, has_firewalls: bool) -> None:
    """Raise an error if the cloud would refuse a member's port in this subnet."""
    network = None if subnet.allows_port_settings else state.by_id(Network, subnet.network_id)
    if network and network.is_shared is False:
        cause = "it belongs to another project and is not shared, so no server can be attached to it"
        raise CloudError(network.label, cause, f"Choose another network, or {_OWN_NETWORK}")
    if network and has_firewalls and not network.has_port_security:
        cause = "it has port security turned off, so no firewall works there, and only its owner can change that"
        raise CloudError(network.label, cause, f"Ask its owner to turn port security on, or {_OWN_NETWORK}")


def check_new_balancer(state: CloudState, subnet: Subnet) -> None:
    """Raise an error if a load balancer could not filter its clients in this subnet. It does that with a firewall."""
    if subnet.mark or not state.capabilities.has_ports:
        return
    network = state.by_id(Network, subnet.network_id)
    if network and not network.has_port_security:
        cause = "it has port security turned off, so the cloud would refuse a load balancer there"
        remedy = (
            f"Set port_security_enabled on the network {network.id}. "
            "In a cluster file, you can also set slipway_api.load_balancer: false"
        )
        raise CloudError(network.label, cause, remedy)


def check_pod_cidrs(state: CloudState, cluster: str, subnet: Subnet, pod_cidrs: Collection[str]) -> None:
    """Raise an error if the cloud would refuse the pod ranges as allowed address pairs.

    An operator can allow them. That shows only in a port that has some.
    """
    if not pod_cidrs or subnet.allows_port_settings:
        return
    if not any(port.allowed_cidrs and port.network_id == subnet.network_id for port in state.owned_by(Port, cluster)):
        cause = f"subnet {subnet.name!r} belongs to another project, and only its owner may set allowed address pairs"
        raise CloudError("pod_cidrs", cause, f"Remove pod_cidrs and use a pod network with a tunnel, or {_OWN_NETWORK}")
