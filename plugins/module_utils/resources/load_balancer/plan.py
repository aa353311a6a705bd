"""One load balancer with its listeners and its public address."""

from __future__ import annotations

import re
from dataclasses import replace

from ...cluster import api, networking
from ...cluster.id_names import describe_id
from ...engine.diff import differences
from ...engine.plan import AnyChange, Plan
from ...engine.state import CloudState, named, resolve
from ...model.capabilities import AddressMode, BalancerFeatures, Feature
from ...model.errors import CloudError
from ...model.marks import Mark
from ...model.resources import (
    UUID,
    BalancerDriver,
    BalancerSize,
    FloatingIP,
    LoadBalancer,
    Server,
    Status,
    Subnet,
    Zone,
)
from ...options import values
from ...options.modules.load_balancer import LoadBalancerOptions
from ..tags import check_tags, tagged
from .address import ANEW, address_mark, address_to_create_with, attach_address, check_address_stays
from .listeners import wanted_listeners
from .reasons import listener_changes

_FEATURES = {
    "address": Feature.BALANCER_ADDRESS,
    "keep_address": Feature.BALANCER_ADDRESS,
    "driver": Feature.BALANCER_DRIVER,
    "tags": Feature.BALANCER_TAGS,
    "zone": Feature.BALANCER_ZONE,
}


def plan_load_balancer(state: CloudState, want: LoadBalancerOptions) -> Plan:
    capabilities, subject = state.capabilities, f"Load balancer {want.name!r}"
    if not capabilities.has(Feature.BALANCER):
        return Plan(errors=[capabilities.unsupported_error(Feature.BALANCER, subject)])
    by_member = [Server] if want.targets and (want.targets.role or want.targets.groups) else []
    state.prefetch(LoadBalancer, FloatingIP, networking.subnet_kind(state), *by_member, cluster=want.cluster)
    plan = Plan(errors=capabilities.unsupported_errors(want, _FEATURES, subject))
    check_tags(plan, capabilities, subject, want.tags or ())
    if want.address and want.public is False:
        plan.refuse(subject, "address is set, but public is false", "Remove one of the two options")
    with plan.collecting_errors():
        have = find_balancer(state, want)
        if want.state == "absent":
            _remove(plan, state, want, have)
        else:
            plan.wait_if_busy(have)
            _converge(plan, state, want, next(iter(state.with_details([have])), None) if have else None)
    return plan


def find_balancer(state: CloudState, want: LoadBalancerOptions) -> LoadBalancer | None:
    """Ours by its mark. One that only has the name or id is another's, until it is adopted."""
    ours = state.marked(LoadBalancer, api.balancer_mark(want.cluster, want.name))
    if ours:
        return ours
    same_id = state.by_id(LoadBalancer, want.name)
    other = same_id or named(
        (balancer for balancer in state.all(LoadBalancer) if not balancer.mark or not want.cluster), want.name
    )
    if other is None or other.belongs_to(want.cluster):
        return other
    if other.mark:
        owner = other.mark.cluster
        if owner:
            raise CloudError(other.label, f"it belongs to cluster {owner!r}", f"To manage it, set cluster: {owner}")
        raise CloudError(other.label, "it belongs to no cluster", "To manage it, leave the cluster option out")
    if not want.adopt:
        cause = f"it already exists (id {other.id}) and was not made by this collection"
        raise CloudError(other.label, cause, "Choose another name, or take it over with adopt: true")
    if want.state == "present" and (twin := state.marked(LoadBalancer, api.balancer_mark(want.cluster, other.name))):
        cause = f"it cannot be adopted, because another load balancer (id {twin.id}) is already managed under that name"
        raise CloudError(other.label, cause, f"First rename the one with id {other.id}")
    return other


def features_of(state: CloudState, driver: str | None, have: LoadBalancer | None) -> BalancerFeatures:
    return state.capabilities.balancer(_driver(state, driver, have))


def _driver(state: CloudState, asked_for: str | None, have: LoadBalancer | None) -> str:
    """A cloud does not say which driver is its default, but one that is alone must be."""
    if have or asked_for or len(state.capabilities.balancers) == 1:
        return have.driver if have else asked_for or ""
    offered = state.all(BalancerDriver)
    return offered[0].name if len(offered) == 1 else ""


def _remove(plan: Plan, state: CloudState, want: LoadBalancerOptions, have: LoadBalancer | None) -> None:
    deletion = plan.delete(have, "state is absent") if have else None
    name = have.mark.name if have and have.mark else want.name
    ip = state.marked(FloatingIP, address_mark(want.cluster, name))
    if ip is None:
        return
    if want.keep_address:
        plan.keep(ip, "keep_address is set")
    elif ip.address == want.address:
        plan.keep(ip, "it is given in the address option")
    elif ip.target_id and (have is None or ip.target_id != (have.port_id or have.id)):
        plan.keep(ip, f"it is now attached to {describe_id(state, ip.target_id)}")
    else:
        plan.delete(ip, f"{ip.address} was the load balancer's address, and cannot be recovered", [deletion])


def _converge(plan: Plan, state: CloudState, want: LoadBalancerOptions, have: LoadBalancer | None) -> None:
    features = features_of(state, want.driver, have)
    subnet = _subnet(state, want, have, features)
    mark = (have and have.mark) or api.balancer_mark(want.cluster, have.name if have else want.name)
    public = _wants_public(state, want, have)
    decided = want.public is not None or want.address or not (have and have.mark)
    if decided and state.capabilities.balancer_address is AddressMode.ATTACHED:
        # Remembered, so that a balancer without an address is known to be private rather than half-built.
        mark = mark.with_attributes(private="" if public else "yes")
    base = have or LoadBalancer(name=_new_name(want.name))
    listeners = wanted_listeners(plan, state, want, base.listeners, features, subnet)
    if not listeners and (have is None or not features.may_be_empty):
        raise CloudError(base.label, "it has no listener", "Give at least one under listeners, with its port")
    wanted = tagged(replace(base, mark=mark, listeners=listeners, drifted=False), want.tags)
    # A half-built one may not have joined its network yet.
    subnet_id = wanted.subnet_id or (subnet.id if subnet else "")
    wanted = replace(wanted, size=_size(state, want, have, features), subnet_id=subnet_id)
    if have:
        _refuse_fixed_fields(plan, state, want, have, wanted, subnet)
        check_address_stays(state, want, have, public)
    if have and have.status not in (Status.ERROR, Status.DELETING):
        balancer = _update(plan, state, want, have, wanted)
    else:
        balancer = _create(plan, state, want, replace(wanted, public=public), have)
    if state.capabilities.balancer_address is AddressMode.ATTACHED:
        attach_address(plan, state, want, have, balancer, subnet, public)


def _new_name(name: str) -> str:
    if re.fullmatch(UUID, name):
        raise CloudError(
            f"Load balancer {name!r}", "no load balancer has this id", "Check the id, or give a name to create one"
        )
    try:
        return values.resource_name(name)
    except values.Invalid as error:
        raise CloudError("name", error.cause, error.remedy) from None


def _subnet(
    state: CloudState, want: LoadBalancerOptions, have: LoadBalancer | None, features: BalancerFeatures
) -> Subnet | None:
    if have and have.subnet_id and not (want.network or want.subnet):
        return named(networking.subnets(state), have.subnet_id)
    if want.cluster:
        return networking.require_subnet(state, want.cluster, want.network, want.subnet)
    subnet = networking.referenced_subnet(state, want.network, want.subnet)
    if subnet is None and have is None and (features.needs_subnet or want.public is False):
        raise CloudError(f"Load balancer {want.name!r}", "it needs a subnet", "Give subnet, network or cluster")
    return subnet


def _wants_public(state: CloudState, want: LoadBalancerOptions, have: LoadBalancer | None) -> bool:
    if want.public is not None or want.address or have is None:
        return want.public is not False
    if state.capabilities.balancer_address is not AddressMode.ATTACHED:
        return have.public
    return api.balancer_ip(state, have) is not None or (have.mark is not None and "private" not in have.mark.attributes)


def _size(state: CloudState, want: LoadBalancerOptions, have: LoadBalancer | None, features: BalancerFeatures) -> str:
    present = have.size if have else features.default_size
    if want.size in (None, present):
        return present
    return resolve(state.all(BalancerSize), want.size or "", "Load balancer size").id


def _refuse_fixed_fields(
    plan: Plan,
    state: CloudState,
    want: LoadBalancerOptions,
    have: LoadBalancer,
    wanted: LoadBalancer,
    subnet: Subnet | None,
) -> None:
    resizes = state.capabilities.balancer(have.driver).resizes
    for option, old, new in (
        ("subnet", have.subnet_id, subnet.id if subnet and have.subnet_id else None),
        ("driver", have.driver, want.driver),
        ("zone", have.zone, want.zone),
        ("size", have.size, None if resizes else wanted.size),
    ):
        if new not in (None, old):
            change = f"from {_setting_name(state, option, old)} to {_setting_name(state, option, new or '')}"
            plan.refuse(have.label, f"its {option} cannot change in place {change}", ANEW)


def _setting_name(state: CloudState, option: str, value: str) -> str:
    """Return a setting's value for a message. The cloud shows subnets and sizes by id."""
    if not value:
        return "the default"
    names = {}
    if option == "subnet":
        names = {subnet.id: subnet.name for subnet in networking.subnets(state)}
    elif option == "size":
        names = {size.id: size.name for size in state.all(BalancerSize)}
    return names.get(value) or value


def _possible_backends(state: CloudState, want: LoadBalancerOptions) -> list[Server]:
    """Return the servers whose names a reason may use. Choosing the targets has already read them."""
    targets = want.targets
    if targets is None:
        return []
    if targets.servers and state.capabilities.balancer(want.driver).targets_servers:
        return state.all(Server)
    # Other networks may use the same private addresses, so an address does not identify any other server.
    servers = [resolve(state.all(Server), reference, "Server") for reference in targets.servers]
    if want.cluster and (targets.role or targets.groups or targets.servers):
        servers += state.owned_by(Server, want.cluster)
    return servers


def _update(
    plan: Plan, state: CloudState, want: LoadBalancerOptions, have: LoadBalancer, wanted: LoadBalancer
) -> LoadBalancer:
    reasons = differences(have, wanted, skip=["listeners", "drifted", "subnet_id", "size"])
    if have.subnet_id != wanted.subnet_id:
        reasons.append(f"attach it to {_setting_name(state, 'subnet', wanted.subnet_id)}")
    if have.size != wanted.size:
        old, new = (_setting_name(state, "size", size) for size in (have.size, wanted.size))
        reasons.append(f"size {old} -> {new}")
    reasons += listener_changes(state, have.listeners, wanted.listeners, _possible_backends(state, want))
    if not have.mark:
        reasons.insert(0, "adopt it")
    if not reasons and have.drifted:
        reasons.append("it is incomplete")
    if not reasons and _attributes(have.mark) != _attributes(wanted.mark):
        reasons.append("update its ownership tags")
    return plan.update(have, wanted, "; ".join(reasons)).resource if reasons else have


def _attributes(mark: Mark | None) -> dict[str, str]:
    return dict(mark.attributes) if mark else {}


def _create(
    plan: Plan, state: CloudState, want: LoadBalancerOptions, wanted: LoadBalancer, broken: LoadBalancer | None
) -> LoadBalancer:
    capabilities, removal = state.capabilities, _remove_broken(plan, state, broken)
    if want.driver and not broken and capabilities.has(Feature.BALANCER_DRIVER):
        resolve(state.all(BalancerDriver), want.driver, "Load balancer driver")
    if want.zone and capabilities.resources_are_zonal:
        resolve(state.all(Zone), want.zone, "Zone")
    wanted = replace(
        wanted,
        status=Status.ACTIVE,
        driver=_driver(state, want.driver, broken),
        zone=want.zone or wanted.zone or capabilities.default_zone,
        raw=None,
    )
    unknown = ["port_id"] if capabilities.has_ports else []
    keeps_private_address = capabilities.can_choose_balancer_private_address and wanted.private_address
    if wanted.subnet_id and not keeps_private_address:
        unknown.append("private_address")
    if wanted.public and capabilities.balancer_address is AddressMode.AT_CREATION:
        ip = address_to_create_with(plan, state, want, wanted, broken)
        wanted = replace(wanted, address_id=ip.id, address=ip.address, zone=ip.zone)
    if wanted.public and capabilities.balancer_address is AddressMode.BUILT_IN:
        unknown.append("address")
    ports = ", ".join(f"{listener.protocol} {listener.port}" for listener in wanted.listeners)
    return plan.create(wanted, f"listens on {ports}", [removal], unknown).resource


def _remove_broken(plan: Plan, state: CloudState, broken: LoadBalancer | None) -> AnyChange | None:
    if broken is None:
        return None
    if broken.address and state.capabilities.balancer_address is AddressMode.BUILT_IN:
        cause = f"it is in state {broken.state}, and replacing it would lose its address {broken.address}"
        raise CloudError(broken.label, cause, "To accept a new address, delete it with state: absent and run again")
    return plan.delete(broken, f"it is in state {broken.state}, and is replaced")
