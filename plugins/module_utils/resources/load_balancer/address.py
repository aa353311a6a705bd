"""Plans a load balancer's public address. We allocate and mark one, or use the user's own and never release it."""

from __future__ import annotations

from dataclasses import replace

from ...cluster import api, networking
from ...cluster.file_entries import file_mark, is_from_file
from ...cluster.id_names import describe_id
from ...engine.plan import Plan
from ...engine.state import CloudState
from ...model.capabilities import AddressMode
from ...model.errors import CloudError
from ...model.marks import FROM_FILE, Mark, Part
from ...model.resources import FloatingIP, LoadBalancer, Subnet
from ...options.modules.load_balancer import LoadBalancerOptions
from ..floating_ip import by_address

RECREATE_REMEDY = "Restore the earlier value, or delete the load balancer with state: absent and create it again"


def address_mark(cluster: str, balancer_name: str) -> Mark:
    """Return the mark of the floating IP that we allocate for a load balancer."""
    return Mark(cluster, Part.BALANCER_ADDRESS, name=balancer_name)


def check_address_stays(state: CloudState, want: LoadBalancerOptions, have: LoadBalancer, public: bool) -> None:
    """Raise an error if the options change the public address in a way that the cloud cannot do in place."""
    attached = state.capabilities.balancer_address is AddressMode.ATTACHED
    present = api.balancer_endpoint(state, have).public
    if not attached and public != have.public:
        raise CloudError(have.label, f"public cannot change in place to {str(public).lower()}", RECREATE_REMEDY)
    if want.address and present and want.address not in (present, *have.more_addresses):
        remedy = f"To give up {present}, first detach it with the floating_ip module" if attached else RECREATE_REMEDY
        raise CloudError(have.label, f"its address cannot change in place from {present} to {want.address}", remedy)


def attach_address(
    plan: Plan,
    state: CloudState,
    want: LoadBalancerOptions,
    have: LoadBalancer | None,
    balancer: LoadBalancer,
    subnet: Subnet | None,
    public: bool,
) -> None:
    """Plan to attach, detach or release the floating IP, on clouds where it is attached to an existing port."""
    mark = _mark_for(balancer, want)
    present = api.balancer_ip(state, have) if have else None
    if not public:
        if present and present.mark == mark and not want.keep_address:
            plan.delete(present, f"public is false, so {present.address} is released and cannot be recovered")
        elif present:
            plan.update(present, replace(present, target_id="", fixed_address=""), "detach it, because public is false")
        return
    ip = present or _free_address(state, want, mark)
    if ip is None:
        pool = networking.address_pool(state, subnet, want.external)
        wanted = FloatingIP(name=balancer.name, mark=mark, target_id=balancer.port_id, network_id=pool)
        plan.create(wanted, "the load balancer's public address", unknown=["address"])
    elif ip.target_id != balancer.port_id:
        if subnet and not subnet.foreign and not networking.leads_to(state, subnet, ip.network_id):
            raise CloudError(
                ip.label,
                "the load balancer's router is not connected to this address's external network",
                "Choose another address",
            )
        after = replace(_as_kept(ip, want), target_id=balancer.port_id, fixed_address="")
        plan.update(ip, after, f"attach {ip.address} to {balancer.name}")


def address_to_create_with(
    plan: Plan, state: CloudState, want: LoadBalancerOptions, wanted: LoadBalancer, broken: LoadBalancer | None
) -> FloatingIP:
    """Return the floating IP for a new load balancer, on clouds where it must exist first.

    `broken` is the failed load balancer that is replaced. Its address is used again.
    """
    mark = _mark_for(wanted, want)
    ip = (api.balancer_ip(state, broken) if broken else None) or _free_address(state, want, mark)
    if ip is None:
        new = FloatingIP(name=wanted.name, mark=mark, zone=wanted.zone, for_balancer=True)
        return plan.create(new, "the load balancer's public address", unknown=["address"]).resource
    if not ip.for_balancer:
        raise CloudError(ip.label, "it is an address for servers", "Give one that was reserved for a load balancer")
    if want.zone and want.zone != ip.zone:
        raise CloudError(ip.label, f"it is in {ip.zone}, not in {want.zone}", "Put the load balancer in that zone")
    return ip


def exempt_address_from_prune(plan: Plan, state: CloudState, want: LoadBalancerOptions, balancer: LoadBalancer) -> None:
    """Record that the entry asks to keep its floating IP. When prune runs, the entry is no longer there to say so."""
    if not (want.from_file and (want.keep_address or want.address)):
        return
    # The entry's address may have been allocated for another entry.
    named = (ip for ip in state.owned_by(FloatingIP, want.cluster) if ip.address == want.address)
    ip = next(named, None) or state.marked(FloatingIP, _mark_for(balancer, want))
    if ip is None or any(change.resource.id == ip.id for change in plan.changes):
        return
    if is_from_file(ip) and not is_from_file(after := _as_kept(ip, want)):
        plan.update(ip, after, "record that it is kept when its load balancer is deleted")


def _as_kept(ip: FloatingIP, want: LoadBalancerOptions) -> FloatingIP:
    """Return a load balancer's floating IP without the attribute that lets prune release it, if the entry asks."""
    is_kept = want.from_file and (want.keep_address or ip.address == want.address)
    if is_kept and ip.mark and ip.mark.part == Part.BALANCER_ADDRESS:
        return replace(ip, mark=ip.mark.with_attributes(**{FROM_FILE: ""}))
    return ip


def _mark_for(balancer: LoadBalancer, want: LoadBalancerOptions) -> Mark:
    mark = balancer.mark or Mark("", Part.BALANCER, name=balancer.name)
    return file_mark(address_mark(mark.cluster, mark.name), is_from_file(balancer) and not want.keep_address)


def _free_address(state: CloudState, want: LoadBalancerOptions, mark: Mark) -> FloatingIP | None:
    """Return the floating IP that the options name, or ours from an earlier run. It must not be attached."""
    ip = by_address(state, want.address, want.cluster) if want.address else state.marked(FloatingIP, mark)
    if ip and ip.target_id:
        cause = f"{ip.address} is meant for the load balancer, but is attached to {describe_id(state, ip.target_id)}"
        raise CloudError(ip.label, cause, "Detach or move it with the floating_ip module")
    return ip
