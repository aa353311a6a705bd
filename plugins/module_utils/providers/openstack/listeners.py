"""Reads and writes the listeners of an Octavia load balancer, each with its pool, health monitor and members."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...engine.http_client import ApiError, Json, tolerating
from ...model.resources import HealthCheck, Listener, LoadBalancer
from .. import replies
from . import redirects
from .base import without_empty
from .certificates import secret_id, secret_url
from .client import OpenStackClient
from .fields import item_of
from .sdk_calls import listed

if TYPE_CHECKING:
    from openstack.resource import Resource

LBAAS = "load-balancer/lbaas"
OVN = "ovn"
NOT_IMPLEMENTED = 501  # Octavia's status for what the load balancer's driver does not support
_CHECKS = {"tcp": "TCP", "http": "HTTP", "https": "HTTPS", "udp": "UDP-CONNECT"}
_ENDS_TLS = "TERMINATED_HTTPS"  # Octavia's HTTPS passes TLS through, and reads as https without a certificate
_FORWARDED = {"X-Forwarded-For": "true", "X-Forwarded-Port": "true", "X-Forwarded-Proto": "true"}
# A batch update of members resets every setting that it does not repeat.
_MEMBER_SETTINGS = (
    "name",
    "weight",
    "backup",
    "subnet_id",
    "monitor_address",
    "monitor_port",
    "admin_state_up",
    "tags",
)


@dataclass(frozen=True)
class ListenerParts:
    """The Octavia items that make up one `Listener`. They are kept in its `raw`."""

    listener: Json
    pool: Json | None = None
    monitor: Json | None = None
    members: Sequence[Json] = ()
    policies: Sequence[Json] = ()  # ours, which redirect to HTTPS

    @classmethod
    def read(cls, client: OpenStackClient, listener: Json, pool: Json | None) -> ListenerParts:
        """Read the listener's policies and the pool's health monitor and members, and return all the parts."""
        policies = redirects.read_policies(client, listener)
        if pool is None:
            return cls(listener, policies=policies)
        octavia, monitor_id = client.load_balancer, pool.get("healthmonitor_id")
        try:
            monitor = item_of(octavia.get_health_monitor(monitor_id)) if monitor_id else None
            # A raw list, because a Service's pool has a member for each node, and the SDK's objects are slow to build.
            path = f"{LBAAS}/pools/{pool['id']}/members"
            members = client.items(path, "members") if pool.get("members") != [] else []
        except ApiError as error:
            if error.status != 404:
                raise
            # Treat the 404 as a deletion only if the pool no longer exists, or no longer has this monitor.
            now = None
            with tolerating(404):
                now = item_of(octavia.get_pool(pool["id"]))
            if now and now.get("healthmonitor_id") == monitor_id:
                raise
            return cls.read(client, listener, now)
        return cls(listener, pool, monitor, members, policies)


def _listed(key: str, resources: Iterable[Resource]) -> list[Json]:
    """Read one of the SDK's lists of a load balancer's parts to its end, and return its items."""
    required = ("id", "protocol", "protocol_port") if key == "listeners" else ("id",)
    return listed(lambda: resources, f"{LBAAS}/{key}", key, *required)


def children(client: OpenStackClient, balancer_id: str, key: str) -> list[Json]:
    """Return a load balancer's listeners or pools. If Octavia ignores filters, those of others are among them."""
    octavia = client.load_balancer
    if key == "listeners":
        return _listed(key, octavia.listeners(project_id=client.project, load_balancer_id=balancer_id))
    return _listed(key, octavia.pools(project_id=client.project, loadbalancer_id=balancer_id))


def has_failed(item: Json) -> bool:
    return item.get("provisioning_status") == "ERROR"


def ids_of(item: Json, key: str) -> set[str]:
    """Return the ids of an item's parents or children, which Octavia gives as a list of {"id": ...}."""
    return {child["id"] for child in item.get(key) or () if child.get("id")}


def to_listener(parts: ListenerParts) -> Listener:
    """Return the model of a listener. Failed members and a failed monitor are left out, so an update replaces them."""
    listener, pool, monitor = parts.listener, parts.pool or {}, parts.monitor
    members = [member for member in parts.members if not has_failed(member)]
    hosts = redirects.hosts_of(parts.policies)
    return Listener(
        port=listener["protocol_port"],
        protocol="https" if listener["protocol"] == _ENDS_TLS else listener["protocol"].lower(),
        target_port=_target_port(pool, members),
        algorithm=(pool.get("lb_algorithm") or "").lower(),
        proxy_protocol=(pool.get("protocol") or "").startswith("PROXY"),
        allowed_cidrs=frozenset(listener.get("allowed_cidrs") or ()),
        health_check=_check(monitor) if monitor and not has_failed(monitor) else None,
        backends=frozenset(member["address"] for member in members),
        idle_timeout=min(listener.get(f"timeout_{side}_data") or 0 for side in ("client", "member")) // 1000,
        sticky_sessions=bool(pool.get("session_persistence")),
        redirect_to_https=bool(hosts),
        redirect_hosts=hosts,
        certificate_id=secret_id(listener.get("default_tls_container_ref") or ""),
        raw=parts,
    )


def _target_port(pool: Json, members: Sequence[Json]) -> int:
    """Return the members' port, or 0 if they differ. A pool without members has the port in its description."""
    ports: set[int] = {member["protocol_port"] for member in members}
    if ports:
        return ports.pop() if len(ports) == 1 else 0
    described = re.fullmatch(r"To port (\d+)", pool.get("description") or "")
    return int(described[1]) if described else 0


def _check(monitor: Json) -> HealthCheck:
    kind = monitor.get("type") or "TCP"
    return HealthCheck(
        protocol=next((ours for ours, octavia_type in _CHECKS.items() if octavia_type == kind), kind.lower()),
        path=monitor.get("url_path") or "",
        interval=monitor.get("delay") or 0,
        timeout=monitor.get("timeout") or 0,
        retries=monitor.get("max_retries") or 0,
    )


def body_with_children(client: OpenStackClient, balancer: LoadBalancer, listener: Listener) -> Json:
    """Return a listener with its pool, monitor, members and policies, for the call that creates the load balancer."""
    children = without_empty(
        healthmonitor=_monitor_body(listener.health_check) if listener.health_check else None,
        members=_member_bodies(balancer, listener, ()),
    )
    return {
        **_listener_body(client, balancer, listener),
        **without_empty(l7policies=redirects.bodies_with_rules(_redirect_hosts(listener))),
        "default_pool": {**_pool_body(balancer, listener), **children},
    }


def _redirect_hosts(listener: Listener) -> tuple[str, ...]:
    return listener.redirect_hosts if listener.redirect_to_https else ()


def _protocol(listener: Listener) -> str:
    """Return Octavia's name for the listener's protocol."""
    return _ENDS_TLS if listener.protocol == "https" and listener.certificate_id else listener.protocol.upper()


def _reads_http(listener: Listener) -> bool:
    return _protocol(listener) in ("HTTP", _ENDS_TLS)


def _name(balancer: LoadBalancer, listener: Listener) -> str:
    return f"{balancer.name}-{listener.protocol}-{listener.port}"


def _listener_body(client: OpenStackClient, balancer: LoadBalancer, listener: Listener) -> Json:
    return without_empty(
        name=_name(balancer, listener),
        protocol=_protocol(listener),
        protocol_port=listener.port,
        allowed_cidrs=sorted(listener.allowed_cidrs),
        default_tls_container_ref=listener.certificate_id and secret_url(client, listener.certificate_id),
        insert_headers=_reads_http(listener) and _FORWARDED,
        **_timeouts(listener),
    )


def _timeouts(listener: Listener) -> Json:
    milliseconds = listener.idle_timeout * 1000
    return without_empty(timeout_client_data=milliseconds, timeout_member_data=milliseconds)


def _persistence(listener: Listener) -> Json | None:
    return {"type": "HTTP_COOKIE" if _reads_http(listener) else "SOURCE_IP"} if listener.sticky_sessions else None


def _pool_settings(listener: Listener) -> Json:
    return {"lb_algorithm": listener.algorithm.upper(), "description": f"To port {listener.target_port}"}


def _pool_body(balancer: LoadBalancer, listener: Listener) -> Json:
    protocol = "PROXY" if listener.proxy_protocol else "HTTP" if _reads_http(listener) else _protocol(listener)
    return without_empty(
        name=_name(balancer, listener),
        protocol=protocol,
        session_persistence=_persistence(listener),
        **_pool_settings(listener),
    )


def _monitor_settings(check: HealthCheck) -> Json:
    retries = {"max_retries": check.retries, "max_retries_down": check.retries}
    return without_empty(delay=check.interval, timeout=check.timeout, url_path=check.path, **retries)


def _monitor_body(check: HealthCheck) -> Json:
    return {"type": _CHECKS[check.protocol], **_monitor_settings(check)}


def _member_bodies(balancer: LoadBalancer, listener: Listener, present: Iterable[Json]) -> list[Json]:
    """Return the wanted members for a batch update. Those in `present` keep their other settings."""
    settings = {
        member["address"]: {name: member[name] for name in _MEMBER_SETTINGS if member.get(name) is not None}
        for member in present
    }
    subnets = dict(balancer.backend_subnets)
    return [
        {
            "subnet_id": subnets.get(address, balancer.subnet_id),
            **settings.get(address, {}),
            "address": address,
            "protocol_port": listener.target_port,
        }
        for address in sorted(listener.backends)
    ]


@dataclass
class ListenerUpdater:
    """Changes a load balancer's listeners into the wanted ones, with as few calls as possible."""

    client: OpenStackClient
    balancer: LoadBalancer  # as it is wanted
    before_write: Callable[[], None]  # waits until Octavia accepts the next change
    lacks_monitors: bool = False  # becomes true if the driver answers that it has no health monitors
    default_timeout: int = 0  # the operator's, in seconds; known once a listener was created without a timeout

    def converge(self, present: Sequence[Listener], unused_parts: Iterable[str]) -> None:
        """Delete the unused parts and the unwanted listeners. Then add or change the wanted listeners."""
        old = {(listener.port, _protocol(listener)): listener for listener in present}
        wanted = {(listener.port, _protocol(listener)): listener for listener in self.balancer.listeners}
        for path in unused_parts:
            self._delete(*path.split("/"))
        pools_in_use = {old[key].raw.pool["id"] for key in old.keys() & wanted.keys() if old[key].raw.pool}
        for key in sorted(old.keys() - wanted.keys()):
            parts: ListenerParts = old[key].raw
            self._delete("listeners", parts.listener["id"])
            if parts.pool and parts.pool["id"] not in pools_in_use:
                self._delete("pools", parts.pool["id"])
        # A redirect comes last, so that it never leads to a port that has no listener yet.
        for key, listener in sorted(wanted.items(), key=lambda entry: entry[1].redirect_to_https):
            if key not in old:
                self._add(listener)
            elif old[key] != listener:
                self._change(old[key], listener)

    def _add(self, listener: Listener) -> None:
        body = {**_listener_body(self.client, self.balancer, listener), "loadbalancer_id": self.balancer.id}
        create = self.client.load_balancer.create_listener
        listener_id = self._create("listeners", create, body, "name", "protocol", "protocol_port")
        self._new_pool(listener, listener_id=listener_id)
        self._redirect(listener, listener_id, ())

    def _redirect(self, listener: Listener, listener_id: str, present: Sequence[Json]) -> None:
        updater = redirects.RedirectUpdater(self.client, listener_id, self.before_write)
        updater.converge(present, _redirect_hosts(listener))

    def _change(self, old: Listener, new: Listener) -> None:
        parts: ListenerParts = old.raw
        settings: Json = {} if old.allowed_cidrs == new.allowed_cidrs else {"allowed_cidrs": sorted(new.allowed_cidrs)}
        if old.idle_timeout != new.idle_timeout:
            settings |= _timeouts(new)
        if old.certificate_id != new.certificate_id:  # the amphora reloads, and keeps its connections
            settings["default_tls_container_ref"] = secret_url(self.client, new.certificate_id)
        # A pool's protocol cannot be changed. The new pool gets its members first, so that the port always answers.
        replaced = parts.pool if old.proxy_protocol != new.proxy_protocol else None
        if parts.pool is None:
            self._new_pool(new, listener_id=parts.listener["id"])
        elif replaced:
            settings["default_pool_id"] = self._new_pool(new, loadbalancer_id=self.balancer.id)
        else:
            self._change_pool(old, new, parts, parts.pool["id"])
        if settings:
            self.before_write()
            self.client.load_balancer.update_listener(parts.listener["id"], **settings)
        if replaced:
            self._delete("pools", replaced["id"])
        if _redirect_hosts(old) != _redirect_hosts(new):
            self._redirect(new, parts.listener["id"], parts.policies)

    def _new_pool(self, listener: Listener, **parent: str) -> str:
        body = {**_pool_body(self.balancer, listener), **parent}
        pool_id = self._create("pools", self.client.load_balancer.create_pool, body, "name", "protocol")
        if listener.health_check:
            self._add_monitor(listener.health_check, pool_id)
        if listener.backends:
            self._set_members(pool_id, listener)
        return pool_id

    def _change_pool(self, old: Listener, new: Listener, parts: ListenerParts, pool_id: str) -> None:
        # Only a change is sent, so that another type of persistence that was set by hand stays.
        sticky = {} if old.sticky_sessions == new.sticky_sessions else {"session_persistence": _persistence(new)}
        if sticky or old.algorithm != new.algorithm or (old.target_port != new.target_port and not new.backends):
            self.before_write()
            self.client.load_balancer.update_pool(pool_id, **_pool_settings(new), **sticky)
        if new.health_check and new.health_check != old.health_check:
            self._change_monitor(old.health_check, new.health_check, parts.monitor, pool_id)
        if old.backends != new.backends or (old.target_port != new.target_port and new.backends):
            self._set_members(pool_id, new, parts.members)

    def _change_monitor(self, old: HealthCheck | None, new: HealthCheck, monitor: Json | None, pool_id: str) -> None:
        """Update the monitor. Replace it if it has failed or needs another type, which cannot be changed."""
        if monitor and old and old.protocol == new.protocol:
            self.before_write()
            self.client.load_balancer.update_health_monitor(monitor["id"], **_monitor_settings(new))
            return
        if monitor:
            self._delete("healthmonitors", monitor["id"])
        self._add_monitor(new, pool_id)

    def _add_monitor(self, check: HealthCheck, pool_id: str) -> None:
        body, octavia = {**_monitor_body(check), "pool_id": pool_id}, self.client.load_balancer

        def find() -> Json | None:
            monitors = _listed("healthmonitors", octavia.health_monitors(pool_id=pool_id))
            return next((item for item in monitors if pool_id in ids_of(item, "pools")), None)

        self.before_write()
        try:
            self.client.create_once(lambda: item_of(octavia.create_health_monitor(**body)), find)
        except ApiError as error:
            # The OVN driver has had monitors since Wallaby. Only this reply shows that a cloud's driver is older.
            if error.status != NOT_IMPLEMENTED or self.balancer.driver != OVN:
                raise
            self.lacks_monitors = True

    def _create(self, key: str, create: Callable[..., Resource], body: Json, *same: str) -> str:
        """Create a listener or a pool, and return its id. If the reply is lost, the fields in `same` identify it."""

        def find() -> Json | None:
            items = children(self.client, self.balancer.id, key)
            own = (item for item in items if self.balancer.id in ids_of(item, "loadbalancers"))
            return next((item for item in own if all(item.get(name) == body[name] for name in same)), None)

        self.before_write()
        made = self.client.create_once(lambda: item_of(create(**body)), find)
        replies.require([made], ["id"], f"{LBAAS}/{key}")
        if key == "listeners" and "timeout_client_data" not in body:
            self.default_timeout = (made.get("timeout_client_data") or 0) // 1000
        return str(made["id"])

    def _set_members(self, pool_id: str, listener: Listener, present: Iterable[Json] = ()) -> None:
        """Replace the pool's members in one call. The call is raw, because the SDK lacks the batch update."""
        self.before_write()
        body = {"members": _member_bodies(self.balancer, listener, present)}
        self.client.write("PUT", f"{LBAAS}/pools/{pool_id}/members", body)

    def _delete(self, key: str, part_id: str) -> None:
        octavia = self.client.load_balancer
        deleters: dict[str, Callable[[str], object]] = {
            "listeners": octavia.delete_listener,
            "pools": octavia.delete_pool,
            "healthmonitors": octavia.delete_health_monitor,
        }
        self.before_write()
        with tolerating(404):
            deleters[key](part_id)
