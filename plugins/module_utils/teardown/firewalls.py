"""Decides who owns a firewall (a security group on OpenStack), and whether it is deleted.

A firewall belongs to the cluster if one of these is true:

- It has the cluster's mark: `delete_marked_firewalls`.
- The CCM created it, and its name or description gives the cluster's name: `find_ccm_firewalls`.
- The CCM created it under a default name, such as "kubernetes", and all ports that use it are the cluster's and are
  on the cluster's own network. That proof is lost with the ports, so it is first recorded in a tag.
  The same holds for the cluster's former name, if a deleted load balancer of the same Service has that name.

It is kept if it is on the keep list, or if something that the plan does not delete uses it.
docs/reference/ownership.md describes the rules for users.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from ..engine.plan import AnyChange, Plan
from ..engine.state import CloudState
from ..model.capabilities import FirewallMode
from ..model.ccm import CcmOwner
from ..model.marks import Part
from ..model.resources import Firewall, LoadBalancer, Port, Server
from .ccm.cluster import shared_name_reason
from .ccm.plan import CcmPlan
from .decision_tags import RELEASE
from .deletions import DeletionPlan, describe_users


@dataclass(frozen=True)
class CcmFirewall:
    """A firewall that the cluster's CCM created."""

    firewall: Firewall
    owner: CcmOwner
    tagging: AnyChange | None = None  # the change that records whose it is, if its name does not show that


def firewall_users(state: CloudState, firewall: Firewall) -> list[Port | Server]:
    """Return the ports that a firewall applies to, or the servers on a cloud that has no ports."""
    mode = state.capabilities.firewalls
    if firewall.mark and firewall.mark.part == Part.KUBERNETES:
        # The record is deleted last. After an interrupted teardown, it still prevents a second cluster.
        return list(state.owned_by(Server, firewall.mark.cluster))
    if mode is FirewallMode.ON_PORTS:
        return [port for port in state.all(Port) if firewall.id in port.firewall_ids]
    if firewall.mark is None:
        return [server for server in state.all(Server) if state.capabilities.ccm.selects(firewall, server)]
    if mode is FirewallMode.SELECTS_SERVERS:
        return list(state.owned_by(Server, firewall.mark.cluster))
    return [server for server in state.all(Server) if firewall.id in server.firewall_ids]


def plan_firewall_removal(state: CloudState, cluster: str) -> Plan:
    """Plan the firewall module with state=absent."""
    state.prefetch(Firewall, Port if state.capabilities.firewalls is FirewallMode.ON_PORTS else Server)
    deletion_plan = DeletionPlan(Plan(), state, cluster)
    delete_marked_firewalls(deletion_plan)
    return deletion_plan.plan


def delete_marked_firewalls(deletion_plan: DeletionPlan) -> None:
    """Delete each firewall that has the cluster's mark, after the ports or servers that use it."""
    for firewall in deletion_plan.unplanned(Firewall):
        deletion_plan.delete_after_users(firewall, firewall_users(deletion_plan.state, firewall))


def find_ccm_firewalls(ccm: CcmPlan) -> list[CcmFirewall]:
    """Return the firewalls that the cluster's CCM created. List those that only may be the cluster's as kept.

    Call it before the deletion of the servers is planned, because that deletion has to wait for the tags.
    """
    balancer_owners = [ccm.conventions.owner_of(balancer) for balancer in ccm.deleted_balancers.values()]
    renamed = {(owner.former_cluster, owner.service) for owner in balancer_owners if owner and owner.former_cluster}
    found = []
    for firewall in ccm.state.all(Firewall):
        owner = None if firewall.mark else ccm.conventions.owner_of(firewall)
        if owner is None:
            continue
        has_our_name = owner.cluster in ccm.cluster.local_names or (owner.cluster, owner.service) in renamed
        if not has_our_name and not ccm.has_decision_tag(firewall, RELEASE):
            continue
        if ccm_firewall := _check_owner(ccm, firewall, owner):
            found.append(ccm_firewall)
    return found


def _check_owner(ccm: CcmPlan, firewall: Firewall, owner: CcmOwner) -> CcmFirewall | None:
    cluster = ccm.cluster
    if cluster.is_named_by(owner) or ccm.has_decision_tag(firewall, RELEASE):
        return CcmFirewall(firewall, owner)

    users = firewall_users(ccm.state, firewall)
    ports = [user for user in users if isinstance(user, Port)]
    has_only_own_ports = bool(ports) and all(_is_own_port(ccm, port) for port in ports)
    if has_only_own_ports and not ccm.deletion_plan.keep_list_entry(firewall):
        reason = "tag it to be deleted. Only the ports that use it show that it belongs to the cluster"
        tagging = ccm.tag_decision(firewall, RELEASE, reason)
        for port in ports:
            ccm.deletion_plan.delete_before_server[port.device_id].append(tagging)
        return CcmFirewall(firewall, owner, tagging)

    # There is no proof. It is listed only if the user could take it for the cluster's.
    if owner.cluster == cluster.kubernetes_name or any(port.device_id in cluster.servers for port in ports):
        ccm.plan.keep(firewall, shared_name_reason(owner))
    elif not users and not cluster.servers:
        remedy = "If it belongs to this cluster, delete it by hand"
        ccm.plan.keep(firewall, f"{shared_name_reason(owner)}. Nothing uses it. {remedy}")
    return None


def _is_own_port(ccm: CcmPlan, port: Port) -> bool:
    has_own_device = port.device_id in ccm.cluster.servers or port.device_id in ccm.deleted_balancers
    return has_own_device and any(subnet_id in ccm.cluster.own_subnets for subnet_id in port.subnet_ids)


def delete_ccm_firewalls(ccm: CcmPlan, ccm_firewalls: Iterable[CcmFirewall]) -> None:
    """Delete the firewalls that `find_ccm_firewalls` returned, unless something that is kept needs them.

    Call it after the deletion of the servers and ports is planned, because it asks which of them remain.
    """
    deletion_plan = ccm.deletion_plan
    kept_services = _services_of_kept_balancers(ccm)
    for found in ccm_firewalls:
        firewall, owner = found.firewall, found.owner
        if deletion_plan.keep_if_listed(firewall):
            continue
        users = firewall_users(ccm.state, firewall)
        if remaining := deletion_plan.not_deleted(users):
            ccm.plan.keep(firewall, f"it is still used by {describe_users(ccm.state, remaining)}")
        elif ccm.cluster.named_subnet and not users and (owner.cluster, owner.service) in kept_services:
            ccm.plan.keep(firewall, f"it belongs to the load balancer of {owner.service}, which is kept")
        else:
            reason = "the cluster's cloud-controller-manager created it"
            if owner.service:
                reason += f" for {owner.service}"
            ccm.plan.delete(firewall, reason, [found.tagging, *deletion_plan.deletions_of(users)])


def _services_of_kept_balancers(ccm: CcmPlan) -> set[tuple[str, str]]:
    """Return the cluster's name and the Service's name for each load balancer that the plan keeps."""
    balancers = [kept.resource for kept in ccm.plan.kept if isinstance(kept.resource, LoadBalancer)]
    owners = [ccm.conventions.owner_of(balancer) for balancer in balancers]
    return {(owner.cluster, owner.service) for owner in owners if owner and owner.service}
