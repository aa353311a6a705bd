"""Refuses listener settings that contradict each other, or that the cloud does not support."""

from __future__ import annotations

from collections.abc import Sequence

from ...engine.plan import Plan
from ...model.capabilities import BalancerFeatures
from ...model.resources import HealthCheck, Listener


def check_listener(
    plan: Plan, subject: str, listener: Listener, old: Listener | None, features: BalancerFeatures, cloud: str
) -> None:
    """Refuse each setting of one listener that cannot work. `old` is the listener as it is now."""
    _check_choices(plan, subject, listener, old, features, cloud)
    _check_health_check(plan, subject, listener, features, cloud)
    if listener.proxy_protocol and (not features.proxy_protocol or listener.protocol == "udp"):
        plan.refuse(subject, f"this {cloud} load balancer has no proxy_protocol for {listener.protocol}", "Remove it")
    if listener.allowed_cidrs and not features.filters_clients:
        remedy = "Put the ranges on the members' firewall, which sees the clients' addresses"
        plan.refuse(subject, f"this {cloud} load balancer has no allowed_cidrs", remedy)
    if not features.ipv6_ranges and any(":" in cidr and "/" in cidr for cidr in listener.allowed_cidrs):
        plan.refuse(
            subject, "allowed_cidrs has an IPv6 range, but the load balancer's address is IPv4", "Remove that range"
        )


def _check_choices(
    plan: Plan, subject: str, listener: Listener, old: Listener | None, features: BalancerFeatures, cloud: str
) -> None:
    """Refuse a protocol or an algorithm that the cloud does not offer.

    A value that the listener already has is allowed. So an adopted listener can keep one such as https.
    """
    offered = {
        "protocol": features.protocols,
        "algorithm": features.algorithms,
        "health_check protocol": features.checks,
    }
    present = _choices_of(old) if old else {}
    for option, value in _choices_of(listener).items():
        if value not in offered[option] and value != present.get(option):
            remedy = f"Use {' or '.join(offered[option])}"
            plan.refuse(subject, f"this {cloud} load balancer has no {option} {value}", remedy)


def _choices_of(listener: Listener) -> dict[str, str]:
    check = listener.health_check or HealthCheck()
    return {"protocol": listener.protocol, "algorithm": listener.algorithm, "health_check protocol": check.protocol}


def _check_health_check(plan: Plan, subject: str, listener: Listener, features: BalancerFeatures, cloud: str) -> None:
    check = listener.health_check or HealthCheck()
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


def check_all_listeners(
    plan: Plan, subject: str, listeners: Sequence[Listener], features: BalancerFeatures, cloud: str
) -> None:
    """Refuse or warn of what is wrong with the listeners taken together."""
    if listeners and "udp" not in features.checks and all(listener.protocol == "udp" for listener in listeners):
        port = listeners[0].target_port
        plan.warn(
            f"{subject}: {cloud} has no health checks over UDP, so the targets must also answer on TCP port {port}."
        )
    if not features.listeners_differ:
        _check_listeners_alike(plan, subject, listeners, cloud)


def check_ports_are_free(
    plan: Plan, subject: str, listeners: Sequence[Listener], service_listeners: Sequence[Listener]
) -> None:
    """Refuse a listener on a port that a Service uses."""
    taken = {(listener.port, listener.protocol == "udp") for listener in service_listeners}
    for listener in listeners:
        if (listener.port, listener.protocol == "udp") in taken:
            cause = f"port {listener.port} belongs to a Kubernetes Service that shares this load balancer"
            remedy = "Choose another port, or delete the Service. If its cluster is gone, delete its listener by hand"
            plan.refuse(subject, cause, remedy)


def _check_listeners_alike(plan: Plan, subject: str, listeners: Sequence[Listener], cloud: str) -> None:
    """Refuse listeners that differ, on clouds where all listeners of a load balancer share their settings."""
    for option in ("algorithm", "proxy_protocol", "allowed_cidrs", "health_check"):
        if len({getattr(listener, option) for listener in listeners}) > 1:
            cause = f"{cloud} has one {option} for all the listeners of a load balancer"
            plan.refuse(subject, cause, "Give each listener the same value, or use two load balancers")
