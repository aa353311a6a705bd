"""Removes what a cluster's controllers made: balancers, their addresses, and firewalls."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from ..cluster import networking
from ..cluster.discovery import is_running
from ..engine.plan import AnyChange, Plan
from ..engine.state import Account
from ..model.capabilities import AddressMode, FirewallMode
from ..model.ccm import GENERIC_NAMES, Claim
from ..model.resources import Firewall, FloatingIP, LoadBalancer, Port, Resource, Server, Status
from ..options.modules.cleanup import KEEP_ADDRESSES, Addresses, BalancerCleanupOptions
from ..resources.floating_ip import released
from .decision_tags import KEEP, RELEASE, is_noted, note, note_tag
from .deletions import Sweep, listed
from .ownership import Ownership, Verdict
from .services import SILENCE, Testimony


def plan_lb_cleanup(account: Account, want: BalancerCleanupOptions, testimony: Testimony = SILENCE) -> Plan:
    account.expect(LoadBalancer, FloatingIP, Firewall, Port, Server, networking.subnet_kind(account))
    leftovers = Leftovers(Sweep(Plan(), account, want.cluster, want.keep), want, testimony)
    leftovers.refuse_if_ambiguous()
    leftovers.balancers()
    leftovers.note_firewalls()
    leftovers.firewalls()
    if not want.force:
        leftovers.refuse_if_alive()
    return leftovers.sweep.plan


@dataclass
class Leftovers:
    sweep: Sweep
    want: BalancerCleanupOptions
    testimony: Testimony = SILENCE
    # The changes that only the Services justify, and which must therefore be made while the control plane runs.
    urgent: list[AnyChange] = field(default_factory=list)
    _doomed: list[LoadBalancer] = field(default_factory=list)
    _firewalls: dict[str, tuple[Firewall, AnyChange | None]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.account, self.plan, self.cluster = self.sweep.account, self.sweep.plan, self.want.cluster
        self.evidence = self.account.can.evidence
        self.owner = Ownership(self.account, self.want)

    def refuse_if_ambiguous(self) -> None:
        name = self.owner.name
        if (
            self.evidence.names_clusters
            and name in GENERIC_NAMES
            and not (self.owner.home or self.testimony.is_trusted)
        ):
            cause = f"{name!r} is a default name, which unrelated clusters share"
            self.plan.refuse(f"Cluster {self.cluster!r}", cause, "Give the cluster's subnet with subnet")

    def refuse_if_alive(self) -> None:
        signs = [f"its control-plane server {one.name} is running" for one in self.owner.running_control_plane()]
        signs += ["its API server answers"] if self.testimony.is_alive else []
        if not signs and any(map(is_running, self.account.all(Server))):
            signs = [
                f"{server.name}, a backend of {balancer.name}, is running"
                for balancer in self.account.in_full([one for one in self._doomed if one.status is not Status.DELETING])
                for server in self.owner.possible_backends(balancer)
                if is_running(server)
            ]
        if signs:
            remedy = (
                "Power its servers off and run again, or call lb_cleanup with force: true. Do not delete the servers "
                "before that, because they can be the only proof of which load balancers belong to the cluster"
            )
            self.plan.refuse(f"Cluster {self.cluster!r}", f"it looks alive: {signs[0]}", remedy)

    def refuse_if_namesake(self) -> None:
        """Our marks excuse our own servers for running, but not those of another cluster with the same name."""
        account = self.account
        own = {one.id for one in networking.subnets(account) if networking.belongs(one, self.cluster)}
        strangers = {
            one.id for one in account.all(Server) if is_running(one) and not networking.belongs(one, self.cluster)
        }
        away = [one for one in self._doomed if strangers and own.isdisjoint(self.evidence.subnets_of(one))]
        for balancer in account.in_full([one for one in away if one.status is not Status.DELETING]):
            servers = self.owner.backends(balancer).servers
            signs = [one for one in (*servers, *self.owner.running_control_plane()) if one.id in strangers]
            if signs and not any(networking.belongs(one, self.cluster) for one in servers):
                cause = (
                    f"it is named for {self.owner.name!r} but serves none of this cluster's servers, and "
                    f"{signs[0].name} is running, so another cluster may have the same name"
                )
                remedy = f"Put {balancer.id} on the keep list, or delete it first with lb_cleanup and force: true"
                self.plan.refuse(balancer.label, cause, remedy)

    def balancers(self) -> None:
        """With their addresses, and those whose balancer an earlier run deleted."""
        _subnet = self.owner.named_subnet  # a wrong name is an error even where there is nothing to judge
        candidates = [balancer for balancer in self.account.all(LoadBalancer) if not balancer.mark]
        if not self.evidence.names_clusters:
            claimed = self.account.in_full([one for one in candidates if self.evidence.claim(one)])
            candidates = [*claimed, *(one for one in candidates if not self.evidence.claim(one))]
        for balancer in sorted(candidates, key=lambda one: (one.name, one.id)):
            self._balancer(balancer)
        self._loose_addresses()

    def note_firewalls(self) -> None:
        """Before the servers' deletion is planned: under a generic name, only their ports tell whose a group is."""
        for firewall in self.account.all(Firewall):
            claim = None if firewall.mark else self.evidence.claim(firewall)
            if claim is None or claim.cluster not in self.owner.local_names:
                continue
            users = self._users_of(firewall)
            ports = [one for one in users if isinstance(one, Port)]
            at_home = bool(ports) and all(self._is_own_port(port) for port in ports)
            if self.owner.is_named(claim) or is_noted(self.account, self.cluster, firewall, RELEASE):
                self._firewalls[firewall.id] = firewall, None
            elif at_home and not self.sweep.keep_entry(firewall):
                reason = "note that it is the cluster's, which only its ports show"
                noted = note(self.plan, self.account, self.cluster, firewall, RELEASE, reason)
                self._firewalls[firewall.id] = firewall, noted
                for port in ports if noted else ():
                    self.sweep.witnessed[port.device_id] += filter(None, [noted])
            elif claim.cluster == self.owner.name or any(port.device_id in self.owner.servers for port in ports):
                self.plan.keep(firewall, f"other clusters may be called {claim.cluster!r} too")
            elif not users and not self.owner.servers:
                cause = f"nothing uses it, and other clusters may be called {claim.cluster!r} too"
                self.plan.keep(firewall, f"{cause}. If it belongs to this cluster, delete it by hand")

    def firewalls(self) -> None:
        kept = [self.evidence.claim(one.resource) for one in self.plan.kept if isinstance(one.resource, LoadBalancer)]
        serving = {(claim.cluster, claim.service) for claim in kept if claim and claim.service}
        for firewall, noted in self._firewalls.values():
            claim, users = self.evidence.claim(firewall) or Claim(), self._users_of(firewall)
            staying = self.sweep.staying(users)
            if self.sweep.spared(firewall):
                continue
            if staying:
                self.plan.keep(firewall, f"it is still used by {listed(staying)}")
            elif self.owner.named_subnet and not users and (claim.cluster, claim.service) in serving:
                self.plan.keep(firewall, f"the balancer of {claim.service} stays")
            else:
                reason = "the cluster's controller made it" + (f" for {claim.service}" if claim.service else "")
                self.plan.delete(firewall, reason, [noted, *map(self.sweep.removal_of, users)])

    def _balancer(self, balancer: LoadBalancer) -> None:
        uses = self.testimony.uses(self.account, balancer)
        adopter = next((service.label for service, use in uses if use.adopted), "")
        unaided = self.owner.judge(balancer)
        is_evident = unaided is not None and unaided.is_ours
        vouching = [service.label for service, _use in uses if self.testimony.is_trusted and not adopter]
        aided = (self.owner.judge(balancer, label) for label in ([] if is_evident else vouching))
        verdict = max(filter(None, [*aided, unaided]), key=lambda one: one.is_ours, default=None)
        if adopter:
            verdict = Verdict(False, f"the Service {adopter} adopted or disowned it")
            if is_evident:
                self._urgently(self._note(balancer, KEEP, f"note that it is to stay: {verdict.reason}"))
        elif verdict and verdict.is_ours and is_noted(self.account, self.cluster, balancer, KEEP):
            verdict = Verdict(False, "an earlier run noted that a Service adopted or disowned it")
        if verdict is None or self.sweep.spared(balancer):
            return
        if not verdict.is_ours:
            self.plan.keep(balancer, verdict.reason)
            return
        keeper = next((service.label for service, use in uses if use.keeps_address), "")
        doomed = [ip for ip in self._addresses_of(balancer) if self._is_released(ip, keeper, bool(vouching))]
        # The address outlives the balancer, or a refused deletion would leave a live balancer without it.
        # Once detached it would look like any other, hence the note.
        notes = [self._note(ip, RELEASE, "note that it is to be released after its balancer") for ip in doomed]
        deletion = self.plan.delete(balancer, verdict.reason, notes)
        self._doomed.append(balancer)
        for ip in doomed:
            self.plan.delete(ip, released(ip), [deletion])
        for server_id in verdict.witnesses:
            self.sweep.witnessed[server_id].append(deletion)
        self._urgently(*(notes if vouching and not self.evidence.names_clusters else ()))
        self._urgently(None if is_evident else deletion)

    def _addresses_of(self, balancer: LoadBalancer) -> list[FloatingIP]:
        targets = {balancer.id, balancer.port_id} - {""}
        return [ip for ip in self.account.all(FloatingIP) if ip.target_id in targets]

    def _is_released(self, ip: FloatingIP, keeper: str, is_vouched: bool) -> bool:
        """For the address of a balancer that goes. One that stays is put in the plan with the reason."""
        mode, claim = self.want.floating_ips, self.evidence.claim(ip)
        if ip.mark and (mode is not Addresses.RELEASE_ALL or ip.mark.cluster not in ("", self.cluster)):
            if ip.mark.cluster != self.cluster:
                self._keep_address(ip, "it was reserved with floating_ip, or for another cluster")
            return False  # teardown deals with the cluster's own
        if self.sweep.spared(ip, KEEP_ADDRESSES):
            return False
        balancer = next(one for one in self.account.all(LoadBalancer) if ip.target_id in (one.id, one.port_id))
        names = {self.owner.name, (self.evidence.claim(balancer) or Claim()).cluster}
        if self.account.can.balancer_address is AddressMode.ATTACHED:
            is_proven = claim is not None and claim.made and claim.cluster in names
        else:
            is_proven = is_vouched  # it has no marks, but its Service asks for no address of its own
        if keeper:
            if is_proven or mode is Addresses.RELEASE_ALL:
                self._urgently(self._note(ip, KEEP, f"note that the Service {keeper} wants it kept"))
            self._keep_address(ip, f"the Service {keeper} asked for it, or for it to be kept")
        elif self._is_noted(ip, KEEP):
            self._keep_address(ip, "an earlier run noted that its Service wanted it kept")
        elif mode is Addresses.KEEP:
            self._keep_address(ip, "floating_ips is keep")
        elif is_proven or mode is Addresses.RELEASE_ALL or self._is_noted(ip, RELEASE):
            return True
        else:
            self._keep_address(ip, "nothing proves that the cluster's controller allocated it")
        return False

    def _loose_addresses(self) -> None:
        decided = {*self.plan.deletions, *(one.resource.id for one in self.plan.kept)}
        targets = {target for one in self.account.all(LoadBalancer) for target in (one.id, one.port_id)}
        doomed = {target for one in self._doomed for target in (one.id, one.port_id) if target}
        for ip in self.account.all(FloatingIP):
            if ip.id in decided or ip.target_id in doomed or networking.belongs(ip, self.cluster):
                continue
            claim, is_doomed = self.evidence.claim(ip), self._is_noted(ip, RELEASE)
            if not (is_doomed or self._is_noted(ip, KEEP) or (claim and self.owner.is_named(claim))):
                continue
            if ip.target_id and (ip.target_id in targets or self._is_held(ip)):
                if is_doomed:  # or it would be released whenever it is next detached
                    untagged = replace(ip, tags=ip.tags - {note_tag(self.cluster, RELEASE)})
                    self.plan.update(ip, untagged, "it is in use, and no longer to be released")
                self.plan.keep(ip, f"it serves {ip.target_id}, which is not being deleted")
            elif self.sweep.spared(ip, KEEP_ADDRESSES):
                continue
            elif self._is_noted(ip, KEEP):
                self._keep_address(ip, "an earlier run noted that its Service wanted it kept")
            elif not is_doomed:
                self._keep_address(ip, "it has no balancer, and may have been kept on purpose")
            elif self.want.floating_ips is Addresses.KEEP:
                self._keep_address(ip, "floating_ips is keep")
            else:
                self.plan.delete(ip, released(ip))

    def _is_held(self, ip: FloatingIP) -> bool:
        """False while the lists disagree about a balancer that has just gone."""
        if not self.account.can.ports:
            return not ip.for_balancer
        port = self.account.by_id(Port, ip.target_id)
        return port is not None and (
            port.device_kind != "load_balancer" or bool(self.account.find(LoadBalancer, port.device_id))
        )

    def _keep_address(self, ip: FloatingIP, reason: str) -> None:
        self.plan.keep(ip, f"{reason}. To release it: floating_ip with address={ip.address} state=absent")

    def _users_of(self, firewall: Firewall) -> list[Resource]:
        if self.account.can.firewalls is FirewallMode.ON_PORTS:
            return [port for port in self.account.all(Port) if firewall.id in port.firewall_ids]
        return [server for server in self.account.all(Server) if self.evidence.selects(firewall, server)]

    def _is_own_port(self, port: Port) -> bool:
        is_ours = port.device_id in self.owner.servers or port.device_id in {one.id for one in self._doomed}
        return is_ours and not self.owner.home.keys().isdisjoint(port.subnet_ids)

    def _is_noted(self, resource: Resource, decision: str) -> bool:
        return is_noted(self.account, self.cluster, resource, decision)

    def _note(self, resource: Resource, decision: str, reason: str) -> AnyChange | None:
        return note(self.plan, self.account, self.cluster, resource, decision, reason)

    def _urgently(self, *changes: AnyChange | None) -> None:
        self.urgent += filter(None, changes)
