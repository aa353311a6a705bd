"""Plans a member's port, on clouds where a port is created before its server."""

from __future__ import annotations

from ....cluster import shared_network
from ....cluster.id_names import describe_id
from ....model.errors import CloudError
from ....model.marks import Part
from ....model.resources import Port
from .context import MemberContext, Slot


def ensure_port(context: MemberContext, slot: Slot) -> Port:
    """Return the slot's port, and plan to create it if there is none."""
    mark = slot.mark(Part.PORT)
    have = context.state.marked(Port, mark)
    if have is None:
        subnet, firewall_ids = context.subnet, context.firewall_ids(slot.group, "")
        shared_network.check_new_port(context.state, subnet, has_firewalls=bool(firewall_ids))
        shared_network.check_pod_cidrs(context.state, context.cluster, subnet, context.want.pod_cidrs)
        wanted = Port(
            name=slot.name,
            mark=mark,
            network_id=subnet.network_id,
            subnet_ids=(subnet.id,),
            firewall_ids=firewall_ids,
            allowed_cidrs=frozenset(() if slot.group.name in context.separate_groups else context.want.pod_cidrs),
        )
        return context.plan.create(wanted, f"in {subnet.cidr}", unknown=["address"]).resource
    if have.device_id not in ("", slot.server_id):
        cause = f"it is meant for a new member, but {describe_id(context.state, have.device_id)} uses it"
        raise CloudError(have.label, cause, "Detach it from there, or run again if that server is being deleted")
    return have
