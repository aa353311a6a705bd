"""What a load balancer's listeners should be, and whom they send to."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from ...cluster import api, membership, networking
from ...engine.plan import Plan
from ...engine.state import CloudState, resolve
from ...model.capabilities import BalancerFeatures
from ...model.errors import CloudError, suggest
from ...model.resources import HealthCheck, Listener, Server, Status, Subnet
from ...options.modules.load_balancer import HealthCheckSpec, ListenerSpec, LoadBalancerOptions, TargetsSpec

T = TypeVar("T")


def wanted_listeners(
    plan: Plan,
    state: CloudState,
    want: LoadBalancerOptions,
    have: Sequence[Listener],
    features: BalancerFeatures,
    subnet: Subnet | None,
) -> tuple[Listener, ...]:
    """Each setting is the one given, else the present one, else the default."""
    subject = f"Load balancer {want.name!r}"
    specs = want.listeners
    if specs is None:
        specs = tuple(ListenerSpec(port=listener.port, protocol=listener.protocol) for listener in have)
    for (port, _udp), times in Counter((spec.port, spec.protocol == "udp") for spec in specs).items():
        if times > 1:
            plan.refuse(subject, f"port {port} is listed {times} times", "List each port once")
    backends = _backends(plan, state, want, features, subnet)
    present_backends = frozenset(backend for listener in have for backend in listener.backends)
    listeners = []
    for spec in specs:
        old = _counterpart(spec, specs, have)
        # Where listeners share their settings, a new one takes those of the others.
        model = old or (
            replace(have[0], target_port=0, protocol="") if have and not features.listeners_differ else None
        )
        listener = _merged(spec, model, features)
        ranges = _ranges(state, want, spec, listener, features, subnet)
        targets = _first(backends, default=old.backends if old and old.algorithm else present_backends)
        listeners.append(replace(listener, port=spec.port, backends=targets, allowed_cidrs=ranges))
        if want.listeners is not None:
            _check(plan, f"{subject}, port {spec.port}", listeners[-1], old, features, state.capabilities.cloud)
    if listeners and "udp" not in features.checks and all(listener.protocol == "udp" for listener in listeners):
        port = listeners[0].target_port
        plan.warn(
            f"{subject}: {state.capabilities.cloud} has no health checks over UDP, "
            f"so the targets must also answer on TCP port {port}."
        )
    if not features.listeners_differ:
        _check_alike(plan, subject, listeners, state.capabilities.cloud)
    return tuple(sorted(listeners, key=lambda listener: (listener.port, listener.protocol)))


def backend_of(server: Server, features: BalancerFeatures, subnet: Subnet | None = None) -> str:
    if features.targets_servers:
        return server.id
    nearest = (address for address in server.private_ips if subnet and networking.contains(subnet.cidr, address))
    return next(nearest, server.private_ip or server.public_ip)


def _first(*values: T | None, default: T) -> T:
    return next((value for value in values if value is not None), default)


def _counterpart(spec: ListenerSpec, specs: Sequence[ListenerSpec], have: Sequence[Listener]) -> Listener | None:
    """A port has room for one UDP listener and one other, which stays the same one between tcp and http."""
    by_udp = {listener.protocol == "udp": listener for listener in have if listener.port == spec.port}
    if spec.protocol or any(other.port == spec.port and other.protocol == "udp" for other in specs):
        return by_udp.get(spec.protocol == "udp")
    return by_udp.get(False) or by_udp.get(True)


def _merged(spec: ListenerSpec, old: Listener | None, features: BalancerFeatures) -> Listener:
    old = old or Listener(port=spec.port, target_port=0, protocol="", algorithm="")
    protocol = spec.protocol or old.protocol or "tcp"
    default_check = HealthCheck(protocol="udp" if protocol == "udp" and "udp" in features.checks else "tcp")
    return replace(
        old,
        protocol=protocol,
        target_port=spec.target_port or old.target_port or spec.port,
        algorithm=spec.algorithm or old.algorithm or features.algorithms[0],
        proxy_protocol=_first(spec.proxy_protocol, default=old.proxy_protocol),
        health_check=_merged_check(spec.health_check, old.health_check or default_check),
    )


def _merged_check(spec: HealthCheckSpec, old: HealthCheck) -> HealthCheck:
    protocol = spec.protocol or ("http" if spec.path and not old.path else old.protocol)
    interval = spec.interval or max(old.interval, spec.timeout or 0)
    return HealthCheck(
        protocol=protocol,
        path=spec.path or ((old.path or "/") if protocol.startswith("http") else ""),
        interval=interval,
        timeout=spec.timeout or (min(old.timeout, interval) if spec.interval else old.timeout),
        retries=spec.retries or old.retries,
    )


def _ranges(
    state: CloudState,
    want: LoadBalancerOptions,
    spec: ListenerSpec,
    listener: Listener,
    features: BalancerFeatures,
    subnet: Subnet | None,
) -> frozenset[str]:
    if spec.allowed_cidrs is None:
        return listener.allowed_cidrs
    if spec.allowed_cidrs and want.admit_cluster and subnet and features.filters_clients:
        return frozenset(spec.allowed_cidrs) | api.own_ranges(state, want.cluster, subnet)
    return frozenset(spec.allowed_cidrs)


def _check(
    plan: Plan, subject: str, listener: Listener, old: Listener | None, features: BalancerFeatures, cloud: str
) -> None:
    check = listener.health_check or HealthCheck()
    # An adopted listener may keep what we do not offer, such as https.
    for option, value, offered, present in (
        ("protocol", listener.protocol, features.protocols, old and old.protocol),
        ("algorithm", listener.algorithm, features.algorithms, old and old.algorithm),
        (
            "health_check protocol",
            check.protocol,
            features.checks,
            old and (old.health_check or HealthCheck()).protocol,
        ),
    ):
        if value not in (*offered, present):
            plan.refuse(subject, f"this {cloud} load balancer has no {option} {value}", f"Use {' or '.join(offered)}")
    for option, number, (least, most) in (
        ("interval", check.interval, features.check_seconds),
        ("timeout", check.timeout, features.check_seconds),
        ("retries", check.retries, features.check_retries),
    ):
        if not least <= number <= most:
            plan.refuse(subject, f"health_check {option} is {number}", f"On {cloud} it must be from {least} to {most}")
    if check.timeout > check.interval:
        plan.refuse(subject, "the health check's timeout is longer than its interval", "Shorten the timeout")
    if check.path and not check.protocol.startswith("http"):
        plan.refuse(subject, f"a {check.protocol} health check has no path", "Remove path, or use http or https")
    if check.protocol == "udp" and listener.protocol != "udp":
        plan.refuse(subject, "a udp health check works only for a udp listener", "Use tcp, http or https")
    if check.protocol == "https" and listener.protocol == "udp" and "udp" in features.checks:
        plan.refuse(subject, "a udp listener cannot have an https health check", "Use udp, tcp or http")
    if listener.proxy_protocol and (not features.proxy_protocol or listener.protocol == "udp"):
        plan.refuse(subject, f"this {cloud} load balancer has no proxy_protocol for {listener.protocol}", "Remove it")
    if listener.allowed_cidrs and not features.filters_clients:
        remedy = "Put the ranges on the members' firewall, which sees the clients' addresses"
        plan.refuse(subject, f"this {cloud} load balancer has no allowed_cidrs", remedy)
    if not features.ipv6_ranges and any(":" in cidr and "/" in cidr for cidr in listener.allowed_cidrs):
        plan.refuse(
            subject, "allowed_cidrs has an IPv6 range, but the load balancer's address is IPv4", "Remove that range"
        )


def _check_alike(plan: Plan, subject: str, listeners: Sequence[Listener], cloud: str) -> None:
    for option in ("algorithm", "proxy_protocol", "allowed_cidrs", "health_check"):
        if len({getattr(listener, option) for listener in listeners}) > 1:
            cause = f"{cloud} has one {option} for all the listeners of a load balancer"
            plan.refuse(subject, cause, "Give each listener the same value, or use two load balancers")


def _backends(
    plan: Plan, state: CloudState, want: LoadBalancerOptions, features: BalancerFeatures, subnet: Subnet | None
) -> frozenset[str] | None:
    targets = want.targets
    if targets is None:
        return None
    if targets.addresses and features.targets_servers:
        cause = f"a {state.capabilities.cloud} load balancer sends to servers, not to addresses"
        plan.refuse(f"Load balancer {want.name!r}", cause, "List the servers under targets.servers")
    named = [resolve(state.all(Server), reference, "Server") for reference in targets.servers]
    servers = [*named, *_member_targets(state, want, targets)]
    backends = {server.id: backend_of(server, features, subnet) for server in servers}
    if not (features.targets_servers or features.needs_subnet):
        # A private address can be reached only from a private network.
        afar = [server for server in named if subnet is None or not server.private_ip]
        public = membership.public_addresses(state, afar)
        backends |= {server.id: public.get(server.id, "") for server in afar}
    plan.wait_if_busy(*(server for server in servers if not backends[server.id] or features.targets_servers))
    for server in named:
        if not backends[server.id]:
            remedy = "Put both on one network with the network option, or give the server a public address"
            plan.refuse(server.label, f"it has no address that load balancer {want.name!r} can reach", remedy)
    return frozenset({*targets.addresses, *filter(None, backends.values())})


def _member_targets(state: CloudState, want: LoadBalancerOptions, targets: TargetsSpec) -> list[Server]:
    if not (targets.role or targets.groups):
        return []
    if not want.cluster:
        raise CloudError(
            f"Load balancer {want.name!r}", "targets by role or group need a cluster", "Set the cluster option"
        )
    all_members = membership.members(state, want.cluster)
    groups = {member.group for member in all_members}
    for name in targets.groups:
        if name not in groups:
            raise CloudError(f"Group {name!r}", f"cluster {want.cluster!r} has no server in it", suggest(name, groups))
    chosen = [
        member.server
        for member in all_members
        if member.is_counted and (member.role is targets.role or member.group in targets.groups)
    ]
    return [server for server in chosen if server.has_run or server.status is not Status.ERROR]
