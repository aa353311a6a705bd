"""Plans the teardown of a whole cluster. This file has the order of the steps, and the other files have the steps."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from ..cluster import copies, membership, networking
from ..cluster.discovery import MARKED_KINDS, has_marks
from ..engine.plan import Action, AnyChange, Plan
from ..engine.state import CloudState, named
from ..model.capabilities import AddressMode
from ..model.errors import CloudError
from ..model.resources import (
    DnsRecord,
    FloatingIP,
    LoadBalancer,
    NetworkAttachment,
    RouterInterface,
    Server,
    SshKey,
    Status,
    Subnet,
)
from ..options.modules.cleanup import KEEP_ADDRESSES, FloatingIPCleanup, LbCleanupOptions, TeardownOptions
from ..safety import unreadable
from . import marked_resources
from .ccm.cluster import CcmCluster
from .ccm.plan import CcmPlan
from .ccm.refusals import refuse_if_name_is_shared, refuse_if_running
from .csi_volumes import plan_csi_volumes
from .deletions import DeletionPlan
from .firewalls import delete_ccm_firewalls, delete_marked_firewalls, find_ccm_firewalls
from .floating_ips import delete_marked_floating_ips, end_assignments, plan_remaining_floating_ips
from .load_balancers import keep_shared_load_balancers, plan_ccm_load_balancers
from .network.plan import delete_network, remove_cluster_routes
from .services import NO_SERVICE_INFO, ServiceInfo


@dataclass
class TeardownPlan(Plan):
    """A plan, with the parts that teardown.yml runs as tasks of their own."""

    # The changes that are made before all others: those that depend on the Services, and then the power-off.
    first_changes: list[AnyChange] = field(default_factory=list)
    # The options for lb_cleanup, if load balancers of the CCM remain to be deleted after the first changes.
    balancer_cleanup: LbCleanupOptions | None = None


def check_confirmation(want: TeardownOptions) -> None:
    """Raise an error unless the user has repeated the name of the cluster."""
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
    """Plan the deletion of a cluster, and of what Kubernetes created for it.

    The order of the steps matters, because a step sees only what the earlier steps decided. A resource is deleted only
    if an earlier step deletes everything that uses it, and a change can only wait for a change of an earlier step.
    The run does not follow this order: it makes each change as soon as the changes that it waits for are done.
    """
    state.prefetch(*MARKED_KINDS, NetworkAttachment, RouterInterface)
    plan = TeardownPlan()
    deletion_plan = DeletionPlan(plan, state, want.cluster, want.keep)
    ccm = CcmPlan(deletion_plan, _lb_cleanup_options(plan, state, want), service_info)
    servers = marked_resources.servers_to_delete(deletion_plan)

    # 1. The servers and load balancers on the keep list. The later steps keep what these need, such as their routes.
    marked_resources.keep_listed(deletion_plan, Server)
    marked_resources.keep_listed(deletion_plan, LoadBalancer)
    keep_shared_load_balancers(ccm)

    # 2. What Kubernetes created. Often only the servers prove whose it is, so step 3 has to wait for these changes.
    plan_ccm_load_balancers(ccm)
    plan_remaining_floating_ips(ccm)
    ccm_firewalls = find_ccm_firewalls(ccm)
    remove_cluster_routes(deletion_plan, servers)

    # 3. The cluster's DNS records, load balancers, servers, floating IPs and ports.
    _delete_servers_and_load_balancers(deletion_plan, servers, ccm.before_power_off)

    # 4. What Kubernetes created and the servers use. It is deleted only if step 3 deletes those servers.
    delete_ccm_firewalls(ccm, ccm_firewalls)
    plan_csi_volumes(deletion_plan, want, "slipway_delete_data_volumes")
    # Decide this now. Step 6 also deletes router interfaces, which have no mark but which Kubernetes did not create.
    needs_power_off = want.state == "stopped" or _affects_kubernetes_resources(plan)

    # 5. What this collection created and the servers or the load balancers use.
    marked_resources.delete_certificates(deletion_plan)
    marked_resources.delete_volumes(deletion_plan)
    marked_resources.delete_placement_groups(deletion_plan)
    marked_resources.delete_all(deletion_plan, SshKey)
    delete_marked_firewalls(deletion_plan)
    end_assignments(deletion_plan)

    # 6. The network, which can be deleted only when nothing is on it any more.
    delete_network(deletion_plan)

    # 7. The marker tags. A run that is interrupted needs them to find the other resources again.
    marked_resources.delete_marker_tags(deletion_plan)

    # Nothing below decides about a resource. It checks the finished plan, and says which changes are made first.
    _refuse_if_unsafe(ccm, servers)
    plan.blockers += unreadable.teardown_blockers(state, want.cluster)
    _warn_about_built_in_addresses(deletion_plan)
    _warn_about_keys_of_other_users(plan, servers)
    if _leaves_balancers_for_lb_cleanup(ccm):
        plan.balancer_cleanup = ccm.want
    first_changes = _with_needs(ccm.before_power_off)
    if power_off and needs_power_off:
        first_changes += plan_power_off(state, want, first_changes).changes
    _put_first(plan, first_changes)
    return plan


def plan_power_off(state: CloudState, want: TeardownOptions, needs: Sequence[AnyChange] = ()) -> Plan:
    """Plan to power off the control-plane servers that have our mark and are not on the keep list."""
    deletion_plan = DeletionPlan(Plan(), state, want.cluster, want.keep)
    for server in CcmCluster(state, want).running_control_plane:
        if server.mark and server.status is Status.ACTIVE and not deletion_plan.keep_list_entry(server):
            reason = "power it off, so that Kubernetes creates no new cloud resources"
            deletion_plan.plan.update(server, replace(server, status=Status.STOPPED), reason, needs)
    return deletion_plan.plan


def released_addresses(plan: Plan) -> list[str]:
    """Return the addresses of the floating IPs that a plan releases."""
    return [change.resource.address for change in plan.deletions.values() if isinstance(change.resource, FloatingIP)]


def _lb_cleanup_options(plan: Plan, state: CloudState, want: TeardownOptions) -> LbCleanupOptions:
    subnet = want.subnet
    if subnet and _is_subnet_option_obsolete(state, want, subnet):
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
        force=has_marks(state, want.cluster),  # a cluster that we built may still run, since teardown powers it off
    )


def _is_subnet_option_obsolete(state: CloudState, want: TeardownOptions, subnet: str) -> bool:
    """Return whether the subnet option names a subnet that an earlier teardown may have deleted.

    A missing subnet is normal after a teardown. While parts of the cluster still exist, it means that the name is
    wrong.
    """
    if any(state.owned_by(kind, want.cluster) for kind in (Server, Subnet)):
        return False
    for balancer in state.all(LoadBalancer):
        ccm_owner = state.capabilities.ccm.owner_of(balancer)
        if ccm_owner and ccm_owner.cluster == (want.kubernetes_name or want.cluster):
            return False
    return named(networking.subnets(state), subnet) is None


def _delete_servers_and_load_balancers(
    deletion_plan: DeletionPlan, servers: Sequence[Server], before_power_off: Sequence[AnyChange]
) -> None:
    # The DNS records come first, so that none ever points at an address that someone else can get.
    dns_deletions = marked_resources.delete_all(deletion_plan, DnsRecord)
    marked_resources.delete_all(deletion_plan, LoadBalancer, dns_deletions)

    # Deleting a server can stop the API server, just as the power-off does.
    for server in servers:
        deletion_plan.delete_before_server[server.id] += before_power_off
    if deletion_plan.state.capabilities.addresses_need_their_server:
        delete_marked_floating_ips(deletion_plan, dns_deletions, {server.id for server in servers})
        marked_resources.delete_servers(deletion_plan)
    else:
        marked_resources.delete_servers(deletion_plan)
        delete_marked_floating_ips(deletion_plan, dns_deletions)
    marked_resources.delete_ports(deletion_plan)


def _affects_kubernetes_resources(plan: Plan) -> bool:
    """Return whether the plan so far changes anything that Kubernetes created.

    A running CCM or CSI driver would create it again. Every update counts, because it removes the CCM's routes or tags
    one of its resources.
    """
    return any(change.resource.mark is None or change.action is not Action.DELETE for change in plan.changes)


def _refuse_if_unsafe(ccm: CcmPlan, servers: Sequence[Server]) -> None:
    if ccm.want.force:
        refuse_if_name_is_shared(ccm)
    else:
        refuse_if_running(ccm)
    members = membership.members(ccm.state, ccm.cluster.name)
    server_ids = {server.id for server in servers}
    ccm.plan.errors += copies.teardown_errors(members, server_ids, ccm.state.capabilities.numbers_in_names)
    marked_resources.refuse_if_any_is_unplanned(ccm.deletion_plan)


def _warn_about_built_in_addresses(deletion_plan: DeletionPlan) -> None:
    if deletion_plan.state.capabilities.balancer_address is not AddressMode.BUILT_IN:
        return
    balancers = [change.resource for change in deletion_plan.deletions_of_kind(LoadBalancer)]
    if lost := ", ".join(balancer.address for balancer in balancers if balancer.address):
        despite = f", despite {KEEP_ADDRESSES} on the keep list" if KEEP_ADDRESSES in deletion_plan.keep else ""
        deletion_plan.plan.warn(
            f"On this cloud, the address of a load balancer is deleted with it and cannot be recovered{despite}: "
            f"{lost}. To keep a load balancer and its address, add the address to keep (slipway_keep in a playbook)."
        )


def _warn_about_keys_of_other_users(plan: Plan, servers: Sequence[Server]) -> None:
    for name in sorted({server.other_users_key for server in servers} - {""}):
        plan.warn(
            f"The SSH key {name!r} is not deleted, because it belongs to another user, who created servers with it. "
            "It holds only a public key and costs nothing. To delete it, that user can run the teardown again."
        )


def _leaves_balancers_for_lb_cleanup(ccm: CcmPlan) -> bool:
    deleted_first = {change.resource.id for change in ccm.before_power_off if change.action is Action.DELETE}
    return not deleted_first.issuperset(ccm.deleted_balancers)


def _with_needs(changes: Iterable[AnyChange]) -> list[AnyChange]:
    """Return the changes, each after the changes that it waits for, and none of them twice."""
    ordered: list[AnyChange] = []
    for change in changes:
        ordered += [*_with_needs(change.needs), change]
    return list(dict.fromkeys(ordered))


def _put_first(plan: TeardownPlan, first_changes: list[AnyChange]) -> None:
    plan.first_changes = first_changes
    plan.changes = list(dict.fromkeys([*first_changes, *plan.changes]))
