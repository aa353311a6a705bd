"""Removes what a cluster's controllers made: balancers, their addresses, and firewalls."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from ..cluster import networking
from ..cluster.discovery import is_running
from ..engine.plan import AnyChange, Plan
from ..engine.queries import with_id
from ..engine.state import CloudState
from ..model.ccm import GENERIC_NAMES, CcmOwner
from ..model.resources import Firewall, FloatingIP, LoadBalancer, NetworkAttachment, Port, Resource, Server, Status
from ..options.modules.cleanup import KEEP_ADDRESSES, FloatingIPCleanup, LbCleanupOptions
from ..resources.floating_ip import release_reason
from .decision_tags import KEEP, RELEASE, decision_tag, has_decision_tag, tag_decision
from .deletions import DeletionPlan, attached_reason, describe_users
from .firewalls import firewall_users
from .ownership import OwnerCheck, Ownership, shared_name_reason
from .services import NO_SERVICE_INFO, ServiceInfo


def plan_lb_cleanup(state: CloudState, want: LbCleanupOptions, service_info: ServiceInfo = NO_SERVICE_INFO) -> Plan:
    state.prefetch(LoadBalancer, FloatingIP, Firewall, NetworkAttachment, Server, networking.subnet_kind(state))
    ccm_resources = CcmResources(DeletionPlan(Plan(), state, want.cluster, want.keep), want, service_info)
    ccm_resources.refuse_if_ambiguous()
    ccm_resources.balancers()
    ccm_resources.tag_firewalls()
    ccm_resources.firewalls()
    if not want.force:
        ccm_resources.refuse_if_alive()
    return ccm_resources.deletion_plan.plan


@dataclass
class CcmResources:
    deletion_plan: DeletionPlan
    want: LbCleanupOptions
    service_info: ServiceInfo = NO_SERVICE_INFO
    # The changes that only the Services justify, and which must therefore be made while the control plane runs.
    before_power_off: list[AnyChange] = field(default_factory=list)
    _to_delete: list[LoadBalancer] = field(default_factory=list)
    _firewalls: dict[str, tuple[Firewall, AnyChange | None]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.state, self.plan, self.cluster = self.deletion_plan.state, self.deletion_plan.plan, self.want.cluster
        self.ccm = self.state.capabilities.ccm
        self.owner = Ownership(self.state, self.want)

    def refuse_if_ambiguous(self) -> None:
        name = self.owner.name
        if (
            self.ccm.balancers_name_their_cluster
            and name in GENERIC_NAMES
            and not (self.owner.cluster_subnets or self.service_info.is_trusted)
        ):
            cause = f"{name!r} is a default name that unrelated clusters share, so it does not identify this cluster"
            self.plan.refuse(f"Cluster {self.cluster!r}", cause, "Give the cluster's subnet in the subnet option")

    def refuse_if_alive(self) -> None:
        signs = [f"its control-plane server {server.name} is running" for server in self.owner.running_control_plane()]
        signs += ["its API server answers"] if self.service_info.is_alive else []
        if not signs and any(map(is_running, self.state.all(Server))):
            signs = [
                f"server {server.name}, a backend of load balancer {balancer.name}, is running"
                for balancer in self.state.with_details(
                    [balancer for balancer in self._to_delete if balancer.status is not Status.DELETING]
                )
                for server in self.owner.possible_backends(balancer)
                if is_running(server)
            ]
        if signs:
            remedy = (
                "Power its servers off and run again, or call lb_cleanup with force: true. Do not delete the servers "
                "before that, because they can be the only proof of which load balancers belong to the cluster"
            )
            self.plan.refuse(f"Cluster {self.cluster!r}", f"it seems to be running, because {signs[0]}", remedy)

    def refuse_if_name_is_shared(self) -> None:
        """Our marks excuse our own servers for running, but not those of another cluster with the same name."""
        state = self.state
        own = {subnet.id for subnet in networking.subnets(state) if subnet.belongs_to(self.cluster)}
        foreign_servers = {
            server.id for server in state.all(Server) if is_running(server) and not server.belongs_to(self.cluster)
        }
        away = [
            balancer
            for balancer in self._to_delete
            if foreign_servers and own.isdisjoint(self.ccm.subnets_of(balancer))
        ]
        for balancer in state.with_details([balancer for balancer in away if balancer.status is not Status.DELETING]):
            servers = self.owner.backends(balancer).servers
            signs = [
                server for server in (*servers, *self.owner.running_control_plane()) if server.id in foreign_servers
            ]
            if signs and not any(server.belongs_to(self.cluster) for server in servers):
                cause = (
                    f"it was created for a cluster called {self.owner.name!r}, but none of its backends is a server "
                    f"of this cluster. Server {signs[0].name} is running, so another cluster may have the same name"
                )
                remedy = (
                    f"To keep the load balancer, put its id {balancer.id} on the keep list. "
                    "To delete it, first run the lb_cleanup module with force: true"
                )
                self.plan.refuse(balancer.label, cause, remedy)

    def balancers(self) -> None:
        """With their addresses, and those whose balancer an earlier run deleted."""
        _subnet = self.owner.named_subnet  # a wrong name is an error even where there is nothing to judge
        candidates = [balancer for balancer in self.state.all(LoadBalancer) if not balancer.mark]
        if not self.ccm.balancers_name_their_cluster:
            claimed = self.state.with_details([balancer for balancer in candidates if self.ccm.owner_of(balancer)])
            candidates = [*claimed, *(balancer for balancer in candidates if not self.ccm.owner_of(balancer))]
        for balancer in sorted(candidates, key=lambda balancer: (balancer.name, balancer.id)):
            self._balancer(balancer)
        self._loose_addresses()

    def tag_firewalls(self) -> None:
        """Before the servers' deletion is planned: under a generic name, only their ports tell whose a group is."""
        for firewall in self.state.all(Firewall):
            ccm_owner = None if firewall.mark else self.ccm.owner_of(firewall)
            if ccm_owner is None or ccm_owner.cluster not in self.owner.local_names:
                continue
            users = firewall_users(self.state, firewall)
            ports = [port for port in users if isinstance(port, Port)]
            is_on_cluster_subnet = bool(ports) and all(self._is_own_port(port) for port in ports)
            if self.owner.is_named(ccm_owner) or has_decision_tag(self.state, self.cluster, firewall, RELEASE):
                self._firewalls[firewall.id] = firewall, None
            elif is_on_cluster_subnet and not self.deletion_plan.keep_entry(firewall):
                reason = "tag it to be deleted. Only the ports that use it show that it belongs to the cluster"
                tagging = tag_decision(self.plan, self.state, self.cluster, firewall, RELEASE, reason)
                self._firewalls[firewall.id] = firewall, tagging
                for port in ports if tagging else ():
                    self.deletion_plan.delete_before_server[port.device_id] += filter(None, [tagging])
            elif ccm_owner.cluster == self.owner.name or any(port.device_id in self.owner.servers for port in ports):
                self.plan.keep(firewall, shared_name_reason(ccm_owner))
            elif not users and not self.owner.servers:
                cause = f"{shared_name_reason(ccm_owner)}. Nothing uses it"
                self.plan.keep(firewall, f"{cause}. If it belongs to this cluster, delete it by hand")

    def firewalls(self) -> None:
        kept = [self.ccm.owner_of(kept.resource) for kept in self.plan.kept if isinstance(kept.resource, LoadBalancer)]
        serving = {(ccm_owner.cluster, ccm_owner.service) for ccm_owner in kept if ccm_owner and ccm_owner.service}
        for firewall, tagging in self._firewalls.values():
            ccm_owner, users = self.ccm.owner_of(firewall) or CcmOwner(), firewall_users(self.state, firewall)
            staying = self.deletion_plan.staying(users)
            if self.deletion_plan.keep_if_listed(firewall):
                continue
            if staying:
                self.plan.keep(firewall, f"it is still used by {describe_users(self.state, staying)}")
            elif self.owner.named_subnet and not users and (ccm_owner.cluster, ccm_owner.service) in serving:
                self.plan.keep(firewall, f"it belongs to the load balancer of {ccm_owner.service}, which is kept")
            else:
                reason = "the cluster's cloud-controller-manager created it" + (
                    f" for {ccm_owner.service}" if ccm_owner.service else ""
                )
                self.plan.delete(firewall, reason, [tagging, *map(self.deletion_plan.removal_of, users)])

    def _balancer(self, balancer: LoadBalancer) -> None:
        uses = self.service_info.uses(self.state, balancer)
        adopter = next((service.full_name for service, use in uses if use.adopted), "")
        by_cloud = self.owner.check_owner(balancer)
        is_evident = by_cloud is not None and by_cloud.is_ours
        matching_services = [
            service.full_name for service, _use in uses if self.service_info.is_trusted and not adopter
        ]
        by_services = (self.owner.check_owner(balancer, label) for label in ([] if is_evident else matching_services))
        owner_check = max(filter(None, [*by_services, by_cloud]), key=lambda check: check.is_ours, default=None)
        if adopter:
            owner_check = OwnerCheck(False, f"the Service {adopter} asks to keep it, or uses it but did not create it")
            if is_evident:
                self._do_before_power_off(
                    self._tag_decision(balancer, KEEP, f"tag it to be kept, because {owner_check.reason}")
                )
        elif owner_check and owner_check.is_ours and has_decision_tag(self.state, self.cluster, balancer, KEEP):
            owner_check = OwnerCheck(False, "an earlier run recorded that a Service asks to keep it")
        if owner_check is None or self.deletion_plan.keep_if_listed(balancer):
            return
        if not owner_check.is_ours:
            self.plan.keep(balancer, owner_check.reason)
            return
        keeper = next((service.full_name for service, use in uses if use.keeps_address), "")
        to_delete = [
            ip for ip in self._addresses_of(balancer) if self._is_released(ip, keeper, bool(matching_services))
        ]
        # The address outlives the balancer, or a refused deletion would leave a live balancer without it.
        # Once detached it would look like any other, hence the note.
        taggings = [
            self._tag_decision(ip, RELEASE, "tag it to be released after its load balancer is deleted")
            for ip in to_delete
        ]
        deletion = self.plan.delete(balancer, owner_check.reason, taggings)
        self._to_delete.append(balancer)
        for ip in to_delete:
            self.plan.delete(ip, release_reason(ip), [deletion])
        for server_id in owner_check.required_servers:
            self.deletion_plan.delete_before_server[server_id].append(deletion)
        self._do_before_power_off(
            *(taggings if matching_services and not self.ccm.balancers_name_their_cluster else ())
        )
        self._do_before_power_off(None if is_evident else deletion)

    def _addresses_of(self, balancer: LoadBalancer) -> list[FloatingIP]:
        targets = {balancer.id, balancer.port_id} - {""}
        return [ip for ip in self.state.all(FloatingIP) if ip.target_id in targets]

    def _is_released(self, ip: FloatingIP, keeper: str, has_matching_service: bool) -> bool:
        """For the address of a balancer that goes. One that stays is put in the plan with the reason."""
        mode, ccm_owner = self.want.floating_ips, self.ccm.owner_of(ip)
        if ip.mark and (mode is not FloatingIPCleanup.RELEASE_ALL or ip.mark.cluster not in ("", self.cluster)):
            if ip.mark.cluster != self.cluster:
                self._keep_address(ip, "it was allocated with the floating_ip module, or for another cluster")
            return False  # teardown deals with the cluster's own
        if self.deletion_plan.keep_if_listed(ip, KEEP_ADDRESSES):
            return False
        balancer = next(
            balancer for balancer in self.state.all(LoadBalancer) if ip.target_id in (balancer.id, balancer.port_id)
        )
        names = {self.owner.name, (self.ccm.owner_of(balancer) or CcmOwner()).cluster}
        if self.ccm.marks_floating_ips:
            is_proven = ccm_owner is not None and ccm_owner.made and ccm_owner.cluster in names
        else:
            is_proven = has_matching_service  # it has no marks, but its Service asks for no address of its own
        if keeper:
            if is_proven or mode is FloatingIPCleanup.RELEASE_ALL:
                self._do_before_power_off(
                    self._tag_decision(ip, KEEP, f"tag it to be kept, because the Service {keeper} asks for that")
                )
            self._keep_address(ip, f"the Service {keeper} requests this address, or asks to keep it")
        elif self._has_decision_tag(ip, KEEP):
            self._keep_address(ip, "an earlier run recorded that its Service asks to keep it")
        elif mode is FloatingIPCleanup.KEEP:
            self._keep_address(ip, "the floating_ips option is set to keep")
        elif is_proven or mode is FloatingIPCleanup.RELEASE_ALL or self._has_decision_tag(ip, RELEASE):
            return True
        else:
            self._keep_address(ip, "nothing proves that Kubernetes allocated it")
        return False

    def _loose_addresses(self) -> None:
        decided = {*self.plan.deletions, *(kept.resource.id for kept in self.plan.kept)}
        targets = {target for balancer in self.state.all(LoadBalancer) for target in (balancer.id, balancer.port_id)}
        to_delete = {target for balancer in self._to_delete for target in (balancer.id, balancer.port_id) if target}
        for ip in self.state.all(FloatingIP):
            if ip.id in decided or ip.target_id in to_delete or ip.belongs_to(self.cluster):
                continue
            ccm_owner, is_to_be_released = self.ccm.owner_of(ip), self._has_decision_tag(ip, RELEASE)
            if not (
                is_to_be_released or self._has_decision_tag(ip, KEEP) or (ccm_owner and self.owner.is_named(ccm_owner))
            ):
                continue
            if ip.target_id and (ip.target_id in targets or self._is_held(ip)):
                if is_to_be_released:  # or it would be released whenever it is next detached
                    untagged = replace(ip, tags=ip.tags - {decision_tag(self.cluster, RELEASE)})
                    self.plan.update(ip, untagged, "it is in use again, so remove the tag that says to release it")
                self.plan.keep(ip, attached_reason(self.state, ip.target_id))
            elif self.deletion_plan.keep_if_listed(ip, KEEP_ADDRESSES):
                continue
            elif self._has_decision_tag(ip, KEEP):
                self._keep_address(ip, "an earlier run recorded that its Service asks to keep it")
            elif not is_to_be_released:
                self._keep_address(ip, "it is not attached to a load balancer, so someone may have kept it on purpose")
            elif self.want.floating_ips is FloatingIPCleanup.KEEP:
                self._keep_address(ip, "the floating_ips option is set to keep")
            else:
                self.plan.delete(ip, release_reason(ip))

    def _is_held(self, ip: FloatingIP) -> bool:
        """False while the lists disagree about a balancer that has just gone."""
        if not self.state.capabilities.has_ports:
            return not ip.for_balancer
        port = self.state.by_id(Port, ip.target_id)
        return port is not None and (
            port.device_kind != "load_balancer" or bool(self.state.read(with_id(LoadBalancer, port.device_id)))
        )

    def _keep_address(self, ip: FloatingIP, reason: str) -> None:
        self.plan.keep(
            ip, f"{reason}. To release it, run the floating_ip module with address={ip.address} state=absent"
        )

    def _is_own_port(self, port: Port) -> bool:
        is_ours = port.device_id in self.owner.servers or port.device_id in {
            balancer.id for balancer in self._to_delete
        }
        return is_ours and not self.owner.cluster_subnets.keys().isdisjoint(port.subnet_ids)

    def _has_decision_tag(self, resource: Resource, decision: str) -> bool:
        return has_decision_tag(self.state, self.cluster, resource, decision)

    def _tag_decision(self, resource: Resource, decision: str, reason: str) -> AnyChange | None:
        return tag_decision(self.plan, self.state, self.cluster, resource, decision, reason)

    def _do_before_power_off(self, *changes: AnyChange | None) -> None:
        self.before_power_off += filter(None, changes)
