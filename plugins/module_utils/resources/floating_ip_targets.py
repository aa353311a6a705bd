"""Finds where on a target a floating IP can be attached, and whether the target can hold another one."""

from __future__ import annotations

from dataclasses import dataclass

from ..cluster import membership, networking
from ..engine.state import CloudState
from ..model.errors import CloudError, some
from ..model.resources import FloatingIP, LoadBalancer, Port, Resource, Router, RouterInterface, Server, Subnet
from ..options.modules.floating_ip import FloatingIPOptions


@dataclass(frozen=True)
class Attachment:
    """A place on a target to which a floating IP can be attached: a port's address, or the target itself."""

    id: str
    fixed_address: str = ""
    subnet_id: str = ""


def attachments_of(state: CloudState, target: Resource | None, fixed_address: str | None) -> list[Attachment]:
    """Return the places on the target that can have a floating IP, or only the one with this fixed address."""
    if target is None:
        return []
    if not state.capabilities.has_ports:
        return [Attachment(target.id)]
    ids = {target.id, target.port_id} if isinstance(target, LoadBalancer) else {target.id}
    return [
        Attachment(port.id, address, subnet_id)
        for port in state.all(Port)
        if port.id in ids or (isinstance(target, Server) and port.device_id == target.id)
        for address, subnet_id in zip(port.addresses, port.subnet_ids, strict=True)
        if ":" not in address and fixed_address in (None, address)
    ]


def capacity(state: CloudState, target: Resource | None) -> int:
    """Return how many floating IPs of one IP version the target can hold."""
    return state.capabilities.floating_ips_per_server if isinstance(target, Server) else 1


def on_target(
    state: CloudState, target: Resource | None, fixed_address: str | None, ipv6: bool = False
) -> list[FloatingIP]:
    """Return the target's floating IPs of one IP version."""
    attachments = attachments_of(state, target, fixed_address)
    found = [ip for ip in state.all(FloatingIP) if is_attached_to(ip, attachments)]
    return sorted((ip for ip in found if membership.is_ipv6(ip.address) == ipv6), key=lambda ip: ip.address)


def is_attached_to(ip: FloatingIP, attachments: list[Attachment]) -> bool:
    return any(
        ip.target_id == attachment.id and ip.fixed_address in ("", attachment.fixed_address)
        for attachment in attachments
    )


def check_has_room(state: CloudState, want: FloatingIPOptions, ip: FloatingIP | None, target: Resource) -> None:
    """Raise an error if the target cannot hold this floating IP, or a new one, beside those that it has."""
    present = on_target(state, target, want.fixed_address, ipv6=ip is not None and membership.is_ipv6(ip.address))
    if len(present) >= capacity(state, target):
        wanted = ip.address if ip else "another floating IP"
        cause = f"it already has {some([other.address for other in present])}, and cannot also hold {wanted}"
        raise CloudError(target.label, cause, how_to_make_room(state, target, present))


def how_to_make_room(state: CloudState, target: Resource, present: list[FloatingIP]) -> str:
    """Return the remedy for a target that cannot hold more than the `present` floating IPs."""
    used = {ip.fixed_address for ip in present}
    attachments = attachments_of(state, target, None)
    if free := [place.fixed_address for place in attachments if place.fixed_address not in ("", *used)]:
        return f"To use another of its addresses, choose one with fixed_address: {some(free)}"
    if len(present) > 1:
        return "Detach one of them first"
    if target.mark and membership.is_own_address(target, present[0]):
        return (
            f"{present[0].address} is its own address. Choose another server, or first set public_ip: false in group "
            f"{target.mark.group} and provision the cluster"
        )
    return f"To make room, first run this module with address={present[0].address} state=detached"


def choose_attachment(state: CloudState, want: FloatingIPOptions, target: Resource) -> Attachment:
    """Return the target's only place for a floating IP, or the only one that a router leads to."""
    attachments = attachments_of(state, target, want.fixed_address)
    if len(attachments) > 1:
        state.prefetch(Subnet, Router, RouterInterface)
        reachable = [attachment for attachment in attachments if _is_reachable(state, want, attachment)]
        attachments = reachable if len(reachable) == 1 else attachments
    if len(attachments) == 1:
        return attachments[0]
    listed = ", ".join(
        f"{attachment.fixed_address} (port {attachment.id})"
        for attachment in attachments or attachments_of(state, target, None)
    )
    if not listed:
        raise CloudError(target.label, "it has no IPv4 address to attach to", "Give it a port first")
    cause = "it has several addresses" if attachments else f"it has no address {want.fixed_address}"
    raise CloudError(target.label, cause, f"Choose one with fixed_address: {listed}")


def _is_reachable(state: CloudState, want: FloatingIPOptions, attachment: Attachment) -> bool:
    subnet = state.by_id(Subnet, attachment.subnet_id)
    if subnet is None or subnet.foreign or networking.has_hidden_router(state, subnet):
        return True
    external = networking.external_network(state, want.network, "network").id if want.network else None
    return any(external in (None, router.external_id) for router in networking.gateways(state, subnet))
