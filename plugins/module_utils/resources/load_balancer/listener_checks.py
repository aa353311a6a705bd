"""Refuses listener settings that contradict each other, or that the cloud does not support."""

from __future__ import annotations

from collections.abc import Sequence

from ...engine.plan import Plan
from ...model.capabilities import BalancerFeatures
from ...model.resources import HealthCheck, Listener
from ...options.modules.load_balancer import ListenerSpec
from .certificate_options import HTTP_PORT, HTTPS_PORT, asks_for_certificate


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


def check_connection_options(
    plan: Plan,
    subject: str,
    spec: ListenerSpec,
    listener: Listener,
    old: Listener | None,
    features: BalancerFeatures,
    cloud: str,
) -> None:
    """Refuse an https listener without a certificate, and an idle_timeout or sticky_sessions that cannot work."""
    protocol = listener.protocol
    # An adopted https listener without a certificate passes TLS through, and stays so.
    is_new_https = protocol == "https" and protocol in features.protocols and not (old and old.protocol == protocol)
    if is_new_https and not (listener.certificate_id or asks_for_certificate(spec)):
        options = (
            "certificate and private_key, or lets_encrypt" if features.lets_encrypt else "certificate and private_key"
        )
        remedy = f"Give {options}. To pass TLS through to the targets, use protocol: tcp"
        plan.refuse(subject, "an https listener needs a certificate", remedy)
    if spec.idle_timeout:
        least, most = features.idle_seconds or (0, 0)
        if not most or protocol == "udp":
            plan.refuse(subject, f"this {cloud} load balancer has no idle_timeout for {protocol}", "Remove it")
        elif not least <= spec.idle_timeout <= most:
            plan.refuse(
                subject, f"idle_timeout is {spec.idle_timeout}", f"On {cloud} it must be from {least} to {most}"
            )
    if spec.sticky_sessions and protocol not in features.sticky_protocols:
        others = f", or use protocol {' or '.join(features.sticky_protocols)}" if features.sticky_protocols else ""
        plan.refuse(subject, f"this {cloud} load balancer has no sticky_sessions for {protocol}", f"Remove it{others}")


def check_redirects(
    plan: Plan,
    subject: str,
    listeners: Sequence[Listener],
    have: Sequence[Listener],
    features: BalancerFeatures,
    cloud: str,
) -> None:
    """Refuse a redirect that the cloud cannot make, or that leads to no listener. One that exists may stay as it is."""
    usable = ("https",) if features.redirects_only_port_80 else ("https", "tcp")

    def has_destination(among: Sequence[Listener]) -> bool:
        return any(one.port == HTTPS_PORT and (one.protocol in usable or one.certificate_id) for one in among)

    existing = {(old.port, old.protocol) for old in have if old.redirect_to_https}
    for listener in (listener for listener in listeners if listener.redirect_to_https):
        where = f"{subject}, port {listener.port}"
        if (listener.port, listener.protocol) in existing and (has_destination(listeners) or not has_destination(have)):
            continue
        if not features.redirects:
            plan.refuse(where, f"this {cloud} load balancer has no redirect_to_https", "Let the targets redirect")
        elif listener.protocol != "http" or listener.port == HTTPS_PORT:
            cause = f"redirect_to_https works only for an http listener on another port than {HTTPS_PORT}"
            plan.refuse(where, cause, f"Put it on the listener for port {HTTP_PORT}, with protocol: http")
        elif features.redirects_only_port_80 and listener.port != HTTP_PORT:
            plan.refuse(where, f"{cloud} has redirect_to_https only for port {HTTP_PORT}", "Remove it")
        elif not has_destination(listeners):
            cause = f"redirect_to_https leads to port {HTTPS_PORT}, which has no {' or '.join(usable)} listener"
            plan.refuse(where, cause, "Add that listener, or set redirect_to_https: false")


def _check_choices(
    plan: Plan, subject: str, listener: Listener, old: Listener | None, features: BalancerFeatures, cloud: str
) -> None:
    """Refuse a protocol or an algorithm that the cloud does not offer.

    A value that the listener already has is allowed. So an adopted listener can keep one such as http2.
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
