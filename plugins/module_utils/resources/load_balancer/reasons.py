"""Says in words how a load balancer's listeners change, with the names of servers instead of their ids."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence

from ...cluster.id_names import describe_address
from ...engine.diff import differences
from ...engine.state import CloudState
from ...model.errors import some
from ...model.resources import Listener, Server

_SWITCHES = ("sticky_sessions", "redirect_to_https")


def listener_changes(
    state: CloudState,
    have: Sequence[Listener],
    wanted: Sequence[Listener],
    servers: Sequence[Server],
    describe_ranges: Callable[[Collection[str]], str] | None = None,
) -> list[str]:
    """Return one phrase for each listener that changes, such as "port 6443: add shop-cp-2, remove shop-cp-1".

    Listeners with the same change share a phrase. A backend is shown by name if it is one of `servers`.
    """

    def listed(ranges: Collection[str]) -> str:
        return ", ".join(sorted(describe_address(state, cidr) for cidr in ranges))

    unmatched = {(listener.port, listener.protocol): listener for listener in have}
    phrases = []
    ports_by_change: dict[str, list[str]] = {}
    for listener in wanted:
        before = unmatched.pop((listener.port, listener.protocol), None)
        if before is None:
            phrases.append(f"add {listener.protocol} port {listener.port}")
        elif before != listener:
            details = [
                *_backend_changes(before, listener, servers),
                *_range_changes(before, listener, describe_ranges or listed),
                *_certificate_changes(before, listener),
                *_switch_changes(before, listener),
                *differences(before, listener, skip=["backends", "allowed_cidrs", "certificate_id", *_SWITCHES]),
            ]
            ports_by_change.setdefault(", ".join(details), []).append(str(listener.port))
    for change, ports in ports_by_change.items():
        phrases.append(f"{'port' if len(ports) == 1 else 'ports'} {', '.join(ports)}: {change}")
    return phrases + [f"remove {protocol} port {port}" for port, protocol in unmatched]


def _backend_changes(before: Listener, after: Listener, servers: Sequence[Server]) -> list[str]:
    phrases = []
    if added := after.backends - before.backends:
        phrases.append(f"add {backend_names(added, servers)}")
    if removed := before.backends - after.backends:
        phrases.append(f"remove {backend_names(removed, servers)}")
    return phrases


def _certificate_changes(before: Listener, after: Listener) -> list[str]:
    if before.certificate_id == after.certificate_id:
        return []
    if not after.certificate_id:
        return ["remove its certificate"]
    return ["replace its certificate" if before.certificate_id else "add a certificate"]


def _switch_changes(before: Listener, after: Listener) -> list[str]:
    changed = (option for option in _SWITCHES if getattr(before, option) != getattr(after, option))
    return [f"turn {option} {'on' if getattr(after, option) else 'off'}" for option in changed]


def backend_names(backends: Collection[str], servers: Sequence[Server]) -> str:
    names = {}
    for server in servers:
        for backend in (server.id, server.private_ip, server.public_ip, *server.private_ips):
            names[backend] = server.name
    found = [names.get(backend) or _unknown_backend(backend) for backend in backends]
    # By length first, so that shop-cp-2 comes before shop-cp-10.
    return some(sorted(found, key=lambda name: (len(name), name)))


def _unknown_backend(backend: str) -> str:
    is_address = "." in backend or ":" in backend
    return backend if is_address else f"the server with id {backend}"


def _range_changes(before: Listener, after: Listener, listed: Callable[[Collection[str]], str]) -> list[str]:
    """Return the phrases for a change of allowed_cidrs. A listener without ranges allows everyone."""
    old, new = before.allowed_cidrs, after.allowed_cidrs
    if old == new:
        return []
    if not new:
        return ["allow everyone"]
    if not old:
        return [f"allow only {listed(new)}"]
    phrases = []
    if new - old:
        phrases.append(f"allow {listed(new - old)}")
    if old - new:
        phrases.append(f"no longer allow {listed(old - new)}")
    return phrases
