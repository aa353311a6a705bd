"""The whole of a teardown."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from ..cluster import copies, membership, networking
from ..cluster.discovery import MARKED_KINDS, has_marks
from ..engine.plan import AnyChange, Plan
from ..engine.state import CloudState, named
from ..model.capabilities import AddressMode
from ..model.errors import CloudError
from ..model.resources import FloatingIP, LoadBalancer, NetworkAttachment, RouterInterface, Server, Status, Subnet
from ..options.modules.cleanup import KEEP_ADDRESSES, FloatingIPCleanup, LbCleanupOptions, TeardownOptions
from .ccm_resources import CcmResources
from .csi_volumes import plan_csi_volumes
from .marked_resources import MarkedResources
from .ownership import Ownership
from .services import NO_SERVICE_INFO, ServiceInfo


@dataclass
class TeardownPlan(Plan):
    # The changes that come before all others: what only a living cluster can justify, then the power-off.
    first_changes: list[AnyChange] = field(default_factory=list)
    # What to call lb_cleanup with, if any balancers of the controller remain after the opening.
    balancer_cleanup: LbCleanupOptions | None = None


def check_confirmation(want: TeardownOptions) -> None:
    if want.confirm != want.cluster:
        cause = (
            f"the confirmation {want.confirm!r} is not its name" if want.confirm else "its teardown is not confirmed"
        )
        remedy = (
            f"To confirm, run the playbook with -e slipway_confirm={want.cluster}, "
            f"or the module with confirm: {want.cluster}"
        )
        raise CloudError(f"Cluster {want.cluster!r}", cause, remedy)


def plan_teardown(
    state: CloudState, want: TeardownOptions, service_info: ServiceInfo = NO_SERVICE_INFO, power_off: bool = True
) -> TeardownPlan:
    state.prefetch(*MARKED_KINDS, NetworkAttachment, RouterInterface)
    plan = TeardownPlan()
    marked = MarkedResources(plan, state, want.cluster, want.keep)
    for server in state.owned_by(Server, want.cluster):
        marked.keep_if_listed(server)
    cleanup = _cleanup_options(plan, state, want)
    ccm_resources = CcmResources(marked, cleanup, service_info)
    ccm_resources.balancers()
    if cleanup.force:
        ccm_resources.refuse_if_name_is_shared()
    else:
        ccm_resources.refuse_if_alive()
    if any(change not in ccm_resources.before_power_off for change in marked.deleting(LoadBalancer)):
        plan.balancer_cleanup = cleanup
    ccm_resources.tag_firewalls()
    servers = marked.servers_to_delete()
    members = membership.members(state, want.cluster)
    plan.errors += copies.teardown_errors(
        members, {server.id for server in servers}, state.capabilities.numbers_in_names
    )
    for server in servers:
        marked.delete_before_server[server.id] += ccm_resources.before_power_off
    for balancer in state.owned_by(LoadBalancer, want.cluster):
        marked.keep_if_listed(balancer)
    marked.routes(servers)
    marked.delete_servers_and_load_balancers()
    ccm_resources.firewalls()
    plan_csi_volumes(marked, want, "slipway_delete_data_volumes")
    # A controller that saw these go would make them anew.
    is_watched = any(change.resource.mark is None or change.after for change in plan.changes)
    marked.delete_volumes_keys_and_firewalls()
    marked.network()
    marked.delete_marker_tags()
    marked.refuse_if_any_is_unplanned()

    plan.first_changes = _with_needs(ccm_resources.before_power_off)
    if power_off and (is_watched or want.state == "stopped"):
        plan.first_changes += plan_power_off(state, want, plan.first_changes).changes
    plan.changes = [*plan.first_changes, *(change for change in plan.changes if change not in plan.first_changes)]
    _warn_of_built_in_addresses(plan, state, want)
    return plan


def plan_power_off(state: CloudState, want: TeardownOptions, needs: Iterable[AnyChange] = ()) -> Plan:
    marked = MarkedResources(Plan(), state, want.cluster, want.keep)
    needs = list(needs)
    for server in Ownership(state, want).running_control_plane():
        if server.mark and server.status is Status.ACTIVE and not marked.keep_entry(server):
            reason = "power it off, so that Kubernetes creates no new cloud resources"
            marked.plan.update(server, replace(server, status=Status.STOPPED), reason, needs)
    return marked.plan


def _cleanup_options(plan: Plan, state: CloudState, want: TeardownOptions) -> LbCleanupOptions:
    subnet = want.subnet
    is_built = any(state.owned_by(kind, want.cluster) for kind in (Server, Subnet))
    claims = (state.capabilities.ccm.owner_of(balancer) for balancer in state.all(LoadBalancer))
    is_searched = any(ccm_owner and ccm_owner.cluster == (want.kubernetes_name or want.cluster) for ccm_owner in claims)
    if subnet and not (is_built or is_searched) and not named(networking.subnets(state), subnet):
        plan.warn(
            f"Subnet {subnet!r} does not exist, so the subnet option is ignored. It may have been deleted already."
        )
        subnet = None
    return LbCleanupOptions(
        cluster=want.cluster,
        kubernetes_name=want.kubernetes_name,
        subnet=subnet,
        keep=want.keep,
        floating_ips=FloatingIPCleanup.RELEASE,
        force=has_marks(state, want.cluster),
    )


def _with_needs(changes: Iterable[AnyChange]) -> list[AnyChange]:
    return list(dict.fromkeys(needed for change in changes for needed in (*_with_needs(change.needs), change)))


def _warn_of_built_in_addresses(plan: Plan, state: CloudState, want: TeardownOptions) -> None:
    if state.capabilities.balancer_address is not AddressMode.BUILT_IN:
        return
    to_delete = [change.resource for change in plan.deletions.values()]
    if lost := ", ".join(
        balancer.address for balancer in to_delete if isinstance(balancer, LoadBalancer) and balancer.address
    ):
        despite = f", despite {KEEP_ADDRESSES} on the keep list" if KEEP_ADDRESSES in want.keep else ""
        plan.warn(
            f"On this cloud, the address of a load balancer is deleted with it and cannot be recovered{despite}: "
            f"{lost}. To keep a load balancer and its address, put the address on the keep list."
        )


def released_addresses(plan: Plan) -> list[str]:
    return [change.resource.address for change in plan.deletions.values() if isinstance(change.resource, FloatingIP)]
