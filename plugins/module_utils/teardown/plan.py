"""The whole of a teardown."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from ..cluster import copies, membership, networking
from ..cluster.discovery import MARKED_KINDS, has_marks
from ..engine.plan import AnyChange, Plan
from ..engine.state import Account, named
from ..model.capabilities import AddressMode
from ..model.errors import CloudError
from ..model.resources import FloatingIP, LoadBalancer, RouterInterface, Server, Status, Subnet
from ..options.modules.cleanup import KEEP_ADDRESSES, Addresses, BalancerCleanupOptions, TeardownOptions
from .ccm_resources import Leftovers
from .csi_volumes import data_volumes
from .marked_resources import Removal
from .ownership import Ownership
from .services import SILENCE, Testimony


@dataclass
class TeardownPlan(Plan):
    # The changes that come before all others: what only a living cluster can justify, then the power-off.
    opening: list[AnyChange] = field(default_factory=list)
    # What to call lb_cleanup with, if any balancers of the controller remain after the opening.
    balancer_cleanup: BalancerCleanupOptions | None = None


def check_confirmation(want: TeardownOptions) -> None:
    if want.confirm != want.cluster:
        cause = f"the confirmation is {want.confirm!r}" if want.confirm else "its teardown is not confirmed"
        remedy = f"Repeat its name: -e slipway_confirm={want.cluster} (the option confirm, for the module)"
        raise CloudError(f"Cluster {want.cluster!r}", cause, remedy)


def plan_teardown(
    account: Account, want: TeardownOptions, testimony: Testimony = SILENCE, power_off: bool = True
) -> TeardownPlan:
    account.expect(*MARKED_KINDS, RouterInterface)
    plan = TeardownPlan()
    removal = Removal(plan, account, want.cluster, want.keep)
    for server in account.ours(Server, want.cluster):
        removal.spared(server)
    cleanup = _cleanup_options(plan, account, want)
    leftovers = Leftovers(removal, cleanup, testimony)
    leftovers.balancers()
    if cleanup.force:
        leftovers.refuse_if_namesake()
    else:
        leftovers.refuse_if_alive()
    if any(change not in leftovers.urgent for change in removal.deleting(LoadBalancer)):
        plan.balancer_cleanup = cleanup
    leftovers.note_firewalls()
    servers = removal.doomed_servers()
    members = membership.members(account, want.cluster)
    plan.refusals += copies.teardown_refusals(members, {one.id for one in servers}, account.can.numbers_in_names)
    for server in servers:
        removal.witnessed[server.id] += leftovers.urgent
    for balancer in account.ours(LoadBalancer, want.cluster):
        removal.spared(balancer)
    removal.routes(servers)
    removal.machines()
    leftovers.firewalls()
    data_volumes(removal, want, "slipway_delete_data_volumes")
    # A controller that saw these go would make them anew.
    is_watched = any(change.resource.mark is None or change.after for change in plan.changes)
    removal.belongings()
    removal.network()
    removal.notes()

    plan.opening = _with_needs(leftovers.urgent)
    if power_off and (is_watched or want.state == "stopped"):
        plan.opening += plan_power_off(account, want, plan.opening).changes
    plan.changes = [*plan.opening, *(change for change in plan.changes if change not in plan.opening)]
    _warn_of_built_in_addresses(plan, account, want)
    return plan


def plan_power_off(account: Account, want: TeardownOptions, needs: Iterable[AnyChange] = ()) -> Plan:
    removal = Removal(Plan(), account, want.cluster, want.keep)
    needs = list(needs)
    for server in Ownership(account, want).running_control_plane():
        if server.mark and server.status is Status.ACTIVE and not removal.keep_entry(server):
            reason = "power off, so that no controller makes anything anew"
            removal.plan.update(server, replace(server, status=Status.STOPPED), reason, needs)
    return removal.plan


def _cleanup_options(plan: Plan, account: Account, want: TeardownOptions) -> BalancerCleanupOptions:
    subnet = want.subnet
    is_built = any(account.ours(kind, want.cluster) for kind in (Server, Subnet))
    claims = (account.can.evidence.claim(one) for one in account.all(LoadBalancer))
    is_searched = any(claim and claim.cluster == (want.kubernetes_name or want.cluster) for claim in claims)
    if subnet and not (is_built or is_searched) and not named(networking.subnets(account), subnet):
        plan.warn(f"Subnet {subnet!r} does not exist, or no longer does.")
        subnet = None
    return BalancerCleanupOptions(
        cluster=want.cluster,
        kubernetes_name=want.kubernetes_name,
        subnet=subnet,
        keep=want.keep,
        floating_ips=Addresses.RELEASE,
        force=has_marks(account, want.cluster),
    )


def _with_needs(changes: Iterable[AnyChange]) -> list[AnyChange]:
    return list(dict.fromkeys(one for change in changes for one in (*_with_needs(change.needs), change)))


def _warn_of_built_in_addresses(plan: Plan, account: Account, want: TeardownOptions) -> None:
    if account.can.balancer_address is not AddressMode.BUILT_IN:
        return
    doomed = [change.resource for change in plan.deletions.values()]
    if lost := ", ".join(one.address for one in doomed if isinstance(one, LoadBalancer) and one.address):
        despite = f", despite {KEEP_ADDRESSES} on the keep list" if KEEP_ADDRESSES in want.keep else ""
        plan.warn(
            f"Here an address goes with its balancer and cannot be had back{despite}: {lost}. "
            "An address on the keep list spares its balancer."
        )


def released_addresses(plan: Plan) -> list[str]:
    return [one.resource.address for one in plan.deletions.values() if isinstance(one.resource, FloatingIP)]
