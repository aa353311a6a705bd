"""Reads and writes the listeners of a Scaleway load balancer.

A listener is a frontend with its ACLs, and a backend with its health check and its servers' addresses. An https
listener is a frontend with one of our certificates, in front of an http backend. A frontend with only other people's
certificates has the protocol of its backend.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from ...engine.http_client import Json, tolerating
from ...engine.runtime import in_parallel
from ...model.errors import CloudError
from ...model.marks import PREFIX
from ...model.resources import ANYWHERE, HealthCheck, Listener, LoadBalancer
from ..replies import canonical_range
from .capabilities import CAPABILITIES
from .ccm import is_added_for_service
from .certificates import certificate_items, certificate_mark
from .client import ScalewayClient
from .sdk import argument

_ALGORITHMS = {"round_robin": "roundrobin", "least_connections": "leastconn"}
_NO_PROXY = "proxy_protocol_none"
_RANGES_PER_ACL = 60  # Scaleway's CCM splits them in the same way
_EVERYONE = [ANYWHERE, "::/0"]
_REDIRECT = f"{PREFIX}-redirect-"  # the start of the names of our ACLs that redirect
_NOBODY = "nobody"  # stands for a frontend that denies all clients, because empty allowed_cidrs allow all
# A PUT resets what it leaves out, so these are sent back as they are.
_STICKY_SETTINGS = ("sticky_sessions", "sticky_sessions_cookie_name")
_BACKEND_SETTINGS = (
    *("name", *_STICKY_SETTINGS, "on_marked_down_action", "failover_host", "host"),
    *("timeout_server", "timeout_connect", "timeout_tunnel", "timeout_queue", "ssl_bridging"),
    *("ignore_ssl_server_verify", "redispatch_attempt_count", "max_retries", "max_connections"),
)
_FRONTEND_SETTINGS = (
    *("name", "inbound_port", "timeout_client", "certificate_ids"),
    *("enable_http3", "enable_access_logs", "connection_rate_limit"),
)


class Listeners:
    """The listeners of one load balancer. They are read once, when this object is created.

    No write waits for the load balancer, because the client retries while it is busy.
    """

    def __init__(self, client: ScalewayClient, balancer: LoadBalancer, is_new: bool = False) -> None:
        self._client, self._api = client, client.lb
        self._zone, self._balancer_id = balancer.zone, balancer.id
        self._frontends, backends = ([], []) if is_new else in_parallel(self._list, ("frontends", "backends"))
        self._backends = {backend["id"]: backend for backend in backends}
        self._users = Counter(map(_backend_id, self._frontends))  # how many frontends use each backend
        ids = [frontend["id"] for frontend in self._frontends]
        self._acls = dict(zip(ids, in_parallel(self._list_acls, ids), strict=True))
        has_certificates = any(frontend.get("certificate_ids") for frontend in self._frontends)
        certificates = certificate_items(client, self._zone, self._balancer_id) if has_certificates else []
        self._our_certificates = {item["id"] for item in certificates if certificate_mark(item)}
        # A Service's frontends still count as users of their backends, so those are neither changed nor deleted.
        self._of_services = [item for item in self._frontends if is_added_for_service(balancer, item)]
        self._frontends = [item for item in self._frontends if item not in self._of_services]

    @property
    def present(self) -> tuple[Listener, ...]:
        """The listeners that exist, except those of Services, ordered by port."""
        return tuple(sorted(map(self._listener, self._frontends), key=lambda listener: listener.port))

    @property
    def of_services(self) -> tuple[Listener, ...]:
        """The listeners that Services have added, ordered by port."""
        return tuple(sorted(map(self._listener, self._of_services), key=lambda listener: listener.port))

    @property
    def drifted(self) -> bool:
        """Whether one of our backends has no frontend, or checks another port than the one it forwards to."""
        ours = filter(_is_ours, self._backends.values())
        return any(not self._users[item["id"]] or _check_port(item) != item.get("forward_port") for item in ours)

    def converge(self, wanted: Sequence[Listener]) -> None:
        """Add or change the wanted listeners. Then delete the other frontends, and the backends that become unused."""
        used_before = {backend_id for backend_id, users in self._users.items() if users > 0}
        frontends = {frontend["inbound_port"]: frontend for frontend in self._frontends}
        for listener in wanted:
            if frontend := frontends.pop(listener.port, None):
                self._change(frontend, listener)
            else:
                self._add(listener)
        for frontend in frontends.values():
            with tolerating(404):
                self._api.delete_frontend(zone=self._zone, frontend_id=frontend["id"])
            self._users[_backend_id(frontend)] -= 1
        for backend_id, backend in self._backends.items():
            if not self._users[backend_id] and (backend_id in used_before or _is_ours(backend)):
                with tolerating(404):
                    self._api.delete_backend(zone=self._zone, backend_id=backend_id)

    def _list(self, parts: str) -> list[Json]:
        list_parts = self._api.list_frontends if parts == "frontends" else self._api.list_backends
        return self._client.items(list_parts, parts, zone=self._zone, lb_id=self._balancer_id)

    def _list_acls(self, frontend_id: str) -> list[Json]:
        acls = self._client.items(self._api.list_acls, "acls", zone=self._zone, frontend_id=frontend_id)
        return sorted(acls, key=lambda acl: acl.get("index") or 0)

    def _backend_of(self, frontend: Json) -> Json:
        return dict(self._backends.get(_backend_id(frontend)) or frontend.get("backend") or {})

    def _listener(self, frontend: Json) -> Listener:
        acls, listener = self._acls[frontend["id"]], _read_backend(self._backend_of(frontend))
        certificate_ids = frontend.get("certificate_ids") or [""]
        ours = next((one for one in certificate_ids if one in self._our_certificates), "")
        return replace(
            listener,
            port=frontend["inbound_port"],
            protocol="https" if ours and listener.protocol == "http" else listener.protocol,
            certificate_id=ours or certificate_ids[0],
            allowed_cidrs=_allowed(acls),
            redirect_to_https=any(map(_is_our_redirect, acls)),
        )

    def _add(self, listener: Listener) -> None:
        # A frontend allows all clients until it has its ACLs. So its backend gets its servers only after that.
        has_acls = listener.allowed_cidrs or listener.redirect_to_https
        backend = self._own_backend(replace(listener, backends=frozenset()) if has_acls else listener)

        def create() -> Json:
            return self._api.create_frontend(
                zone=self._zone,
                lb_id=self._balancer_id,
                name=_name(listener),
                inbound_port=listener.port,
                backend_id=backend["id"],
                certificate_ids=[listener.certificate_id] if listener.certificate_id else None,
                timeout_client=listener.idle_timeout * 1000 or None,
                enable_http3=False,
                enable_access_logs=False,
            )

        def find_created() -> Json | None:
            return next((item for item in self._list("frontends") if item["inbound_port"] == listener.port), None)

        frontend = self._client.create_once(create, find_created)
        if has_acls:
            self._set_acls(frontend["id"], listener)
            self._set_addresses(backend["id"], listener.backends)

    def _change(self, frontend: Json, listener: Listener) -> None:
        have, backend = self._listener(frontend), self._backend_of(frontend)
        # Only an http backend can redirect. So a redirect is removed before the backend changes, and added after that.
        meanwhile = replace(listener, redirect_to_https=listener.redirect_to_https and have.protocol == "http")
        if (have.allowed_cidrs, have.redirect_to_https) != (meanwhile.allowed_cidrs, meanwhile.redirect_to_https):
            self._set_acls(frontend["id"], meanwhile)
        changes = _frontend_changes(frontend, have, listener)
        has_own_backend = backend.get("id") and self._users[backend["id"]] == 1
        if not has_own_backend and _backend_part(have) != _backend_part(listener):
            # On an adopted load balancer, frontends may share a backend.
            changes["backend_id"] = self._own_backend(listener)["id"]
            self._users[_backend_id(frontend)] -= 1
        # The frontend comes first, because the idle timeout is read from the backend.
        if changes:
            settings = {**_settings(frontend, _FRONTEND_SETTINGS), "backend_id": _backend_id(frontend), **changes}
            self._api.update_frontend(zone=self._zone, frontend_id=frontend["id"], **settings)
        if has_own_backend:
            self._change_backend(backend, listener)
        if meanwhile != listener:
            self._set_acls(frontend["id"], listener)

    def _own_backend(self, listener: Listener) -> Json:
        """Return a backend for this listener alone: the unused one that an interrupted run left, or a new one."""

        def unused(backends: Iterable[Json]) -> Json | None:
            return next(
                (item for item in backends if item.get("name") == _name(listener) and not self._users[item["id"]]), None
            )

        backend = unused(self._backends.values())
        if backend:
            self._change_backend(backend, listener)
        else:
            backend = self._client.create_once(
                lambda: self._create_backend(listener), lambda: unused(self._list("backends"))
            )
        self._users[backend["id"]] += 1
        return backend

    def _create_backend(self, listener: Listener) -> Json:
        from scaleway.lb.v1 import HealthCheck as SdkHealthCheck

        return self._api.create_backend(
            zone=self._zone,
            lb_id=self._balancer_id,
            name=_name(listener),
            **_stickiness(listener, {}),
            **_forwarding(listener, {}),
            health_check=SdkHealthCheck(**_check(listener, listener.target_port, {})),
            server_ip=sorted(listener.backends),
            **_timeouts(listener, {}),
        )

    def _change_backend(self, backend: Json, listener: Listener) -> None:
        have, named = _read_backend(backend), {"zone": self._zone, "backend_id": backend["id"]}
        check, checked_port = backend.get("health_check") or {}, _check_port(backend)
        # An adopted backend may check a separate port, which is then kept.
        checks_target_port = _is_ours(backend) or checked_port in (0, have.target_port)
        port = listener.target_port if checks_target_port else checked_port
        # Change the health check first. If the run ends after that, the backend still differs, so the next run
        # continues.
        same_check = have.health_check == listener.health_check and checked_port == port
        if not same_check or have.proxy_protocol != listener.proxy_protocol:
            self._api.update_health_check(**named, **_check(listener, port, check))
        changes = {**_forwarding(listener, backend), **_stickiness(listener, backend), **_timeouts(listener, backend)}
        if changes != {**_forwarding(have, backend), **_settings(backend, _STICKY_SETTINGS)}:
            self._api.update_backend(**named, **{**_settings(backend, _BACKEND_SETTINGS), **changes})
        if have.backends != listener.backends:
            self._set_addresses(backend["id"], listener.backends)

    def _set_addresses(self, backend_id: str, addresses: frozenset[str]) -> None:
        self._api.set_backend_servers(zone=self._zone, backend_id=backend_id, server_ip=sorted(addresses))

    def _set_acls(self, frontend_id: str, listener: Listener) -> None:
        """Replace the ACLs in one write, so that no client is checked against half of the list.

        ACLs that others added for other purposes are kept, in front of ours.
        """
        acls = [acl for acl in self._acls.get(frontend_id, ()) if not (_is_source_filter(acl) or _is_our_redirect(acl))]
        ranges = sorted(listener.allowed_cidrs - {_NOBODY})
        parts = [ranges[start : start + _RANGES_PER_ACL] for start in range(0, len(ranges), _RANGES_PER_ACL)]
        if listener.redirect_to_https:  # before the ACLs that allow, because the first one that matches decides
            action = {"type": "redirect", "redirect": {"type": "scheme", "target": "https", "code": 301}}
            for number, part in enumerate(parts or [_EVERYONE], 1):
                acls.append({**_acl(f"redirect-{number}", "redirect", part), "action": action})
        acls += [_acl(f"allow-{number}", "allow", part) for number, part in enumerate(parts, 1)]
        if listener.allowed_cidrs:
            acls.append(_acl("deny", "deny", _EVERYONE))
        specs = [_acl_spec(acl, index) for index, acl in enumerate(acls, 1)]
        self._api.set_acls(zone=self._zone, frontend_id=frontend_id, acls=specs)


def with_default_timeouts(written: Sequence[Listener]) -> tuple[Listener, ...]:
    """Return the listeners as they will be read. One that was created without a timeout has Scaleway's default."""
    for_tcp, for_http = CAPABILITIES.balancer(None).default_idle_seconds
    return tuple(
        replace(listener, idle_timeout=listener.idle_timeout or (for_tcp if listener.protocol == "tcp" else for_http))
        for listener in written
    )


def _name(listener: Listener) -> str:
    return f"{PREFIX}-{listener.port}"


def _is_ours(backend: Json) -> bool:
    return re.fullmatch(rf"{PREFIX}-[0-9]+", backend.get("name") or "") is not None


def _backend_id(frontend: Json) -> str:
    return (frontend.get("backend") or {}).get("id") or ""


def _check_port(backend: Json) -> int:
    return (backend.get("health_check") or {}).get("port") or 0


def _settings(item: Json, names: Iterable[str]) -> Json:
    """Return these fields of the item. An empty one is None, so that the SDK does not send it."""
    return {name: None if item.get(name) in ("", []) else item.get(name) for name in names}


def _uses_proxy(backend: Json) -> bool:
    return str(backend.get("proxy_protocol")).startswith("proxy_protocol_v")


def _read_backend(backend: Json) -> Listener:
    check, algorithm = backend.get("health_check"), backend.get("forward_port_algorithm") or "roundrobin"
    return Listener(
        port=0,
        target_port=backend.get("forward_port") or 0,
        protocol=backend.get("forward_protocol") or "tcp",
        algorithm=next((ours for ours, theirs in _ALGORITHMS.items() if theirs == algorithm), algorithm),
        proxy_protocol=_uses_proxy(backend),
        health_check=_read_check(check) if check else None,
        backends=frozenset(backend.get("pool") or ()),
        idle_timeout=_idle_timeout(backend, backend.get("forward_protocol") or "tcp"),
        sticky_sessions=backend.get("sticky_sessions") in ("cookie", "table"),
        raw=backend,
    )


def _backend_protocol(listener: Listener) -> str:
    return "http" if listener.protocol == "https" else listener.protocol


def _backend_part(listener: Listener) -> Listener:
    """Return the listener without the settings that its frontend holds."""
    protocol = _backend_protocol(listener)
    return replace(listener, protocol=protocol, allowed_cidrs=frozenset(), redirect_to_https=False, certificate_id="")


def _frontend_changes(frontend: Json, have: Listener, wanted: Listener) -> Json:
    """Return the frontend's settings that change. Further certificates stay beside the one that is replaced."""
    changes: Json = {}
    if have.certificate_id != wanted.certificate_id:
        present = frontend.get("certificate_ids") or [""]
        replaced = (wanted.certificate_id if one == have.certificate_id else one for one in present)
        changes["certificate_ids"] = list(dict.fromkeys(replaced)) if wanted.certificate_id else []
    if wanted.idle_timeout not in (0, have.idle_timeout):
        changes["timeout_client"] = wanted.idle_timeout * 1000
    return changes


def _idle_timeout(backend: Json, protocol: str) -> int:
    """Return the timeout that applies. For an established TCP connection, that of the tunnel replaces the others."""
    return int(backend.get("timeout_tunnel" if protocol == "tcp" else "timeout_server") or 0) // 1000


def _timeouts(listener: Listener, present: Json) -> Json:
    """Return the backend's timeouts, if they change. Over HTTP, that of the tunnel is for WebSockets."""
    if listener.idle_timeout in (0, _idle_timeout(present, listener.protocol)):
        return {}
    return dict.fromkeys(("timeout_server", "timeout_tunnel"), listener.idle_timeout * 1000)


def _stickiness(listener: Listener, present: Json) -> Json:
    """Return the backend's settings for sticky sessions. The present method stays as long as the protocol does."""
    have = _read_backend(present)
    if present and (have.sticky_sessions, have.protocol) == (listener.sticky_sessions, _backend_protocol(listener)):
        return _settings(present, _STICKY_SETTINGS)
    if listener.sticky_sessions and listener.protocol != "tcp":
        return {"sticky_sessions": "cookie", "sticky_sessions_cookie_name": PREFIX}
    return {"sticky_sessions": "table" if listener.sticky_sessions else "none", "sticky_sessions_cookie_name": None}


def _read_check(check: Json) -> HealthCheck:
    kind = next((name for name, value in check.items() if name.endswith("_config") and value is not None), "tcp_config")
    return HealthCheck(
        protocol=kind.removesuffix("_config"),
        path=(check.get(kind) or {}).get("uri") or "",
        interval=round((check.get("check_delay") or 0) / 1000),
        timeout=round((check.get("check_timeout") or 0) / 1000),
        retries=check.get("check_max_retries") or 0,
    )


def _forwarding(listener: Listener, present: Json) -> Json:
    version = present["proxy_protocol"] if _uses_proxy(present) else "proxy_protocol_v2"
    return {
        "forward_protocol": _backend_protocol(listener),
        "forward_port": listener.target_port,
        "forward_port_algorithm": _ALGORITHMS.get(listener.algorithm, listener.algorithm),
        "proxy_protocol": version if listener.proxy_protocol else _NO_PROXY,
    }


def _check(listener: Listener, port: int, present: Json) -> Json:
    """Return the SDK's arguments for a health check. Its durations are numbers, although the SDK declares strings."""
    from scaleway.lb import v1

    check = listener.health_check or HealthCheck()
    kind = f"{check.protocol}_config"
    config_type = getattr(v1, f"HealthCheck{check.protocol.capitalize()}Config", None)
    if config_type is None:
        cause = f"the package scaleway cannot write its health check, which has the type {check.protocol}"
        raise CloudError(f"The listener on port {listener.port}", cause, "Give the listener a health_check")
    config = _settings(present.get(kind) or {}, present.get(kind) or ())
    if check.protocol.startswith("http"):
        config |= {"method": config.get("method") or "GET", "uri": check.path or "/"}
    return {
        **_settings(present, ["transient_check_delay"]),
        "port": port,
        "check_delay": check.interval * 1000,
        "check_timeout": check.timeout * 1000,
        "check_max_retries": check.retries,
        "check_send_proxy": listener.proxy_protocol and port == listener.target_port,
        kind: argument(config_type, config),
    }


def _acl(name: str, action: str, ranges: list[str]) -> Json:
    match = {"ip_subnet": ranges, "http_filter": "acl_http_filter_none", "invert": False}
    return {"name": f"{PREFIX}-{name}", "action": {"type": action}, "match": match}


def _acl_spec(acl: Json, index: int) -> Any:
    """Return the SDK's form of an ACL, which is one of ours or one that the API has listed."""
    from scaleway.lb.v1 import AclAction, AclActionRedirect, AclMatch, AclSpec

    action, match = acl.get("action") or {}, acl.get("match")
    redirect = argument(AclActionRedirect, action["redirect"]) if action.get("redirect") else None
    return AclSpec(
        **_settings(acl, ("name", "description")),
        action=AclAction(type_=action.get("type"), redirect=redirect),
        match=argument(AclMatch, match) if match else None,
        index=index,
    )


def _is_our_redirect(acl: Json) -> bool:
    return str(acl.get("name")).startswith(_REDIRECT)


def _is_source_filter(acl: Json) -> bool:
    """Return whether the ACL allows some ranges, denies all but some ranges, or denies all clients."""
    match, action = acl.get("match") or {}, (acl.get("action") or {}).get("type")
    if not match.get("ip_subnet") or match.get("http_filter_value") or match.get("ips_edge_services"):
        return False
    if match.get("invert"):
        return bool(action == "deny")
    return bool(action == "allow" or (action == "deny" and ANYWHERE in match["ip_subnet"]))


def _allowed(acls: Sequence[Json]) -> frozenset[str]:
    """Return the allowed ranges, or none if all clients are allowed.

    The first ACL that matches decides. A client that matches no ACL is allowed.
    """
    allowed: set[str] = set()
    for acl in filter(_is_source_filter, acls):
        denies = acl["action"]["type"] == "deny"
        if not denies or acl["match"].get("invert"):
            allowed.update(map(canonical_range, acl["match"]["ip_subnet"]))
        if denies:
            return frozenset(allowed or {_NOBODY})
    return frozenset()
