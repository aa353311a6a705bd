"""Load Balancer API: backends with their health checks, frontends and ACLs. A PUT resets what it leaves out."""

from flask import g, request

from .. import errors, inputs
from ..inputs import COUNT, NAME, PORT, UUID, optional
from ..lookup import NO_CONTENT, api, find, named, page
from ..state import cloud, dates, wire
from . import lb as balancers
from . import lb_certificates

routes = api("lb_routing", "/lb/v1/zones/<zone>")


def duration(value):
    seconds = float(inputs.matching(r"\d+(\.\d{1,9})?s")(value)[:-1])
    return f"{seconds:.0f}s" if seconds.is_integer() else f"{seconds:.3f}s"


def milliseconds(value):
    if type(value) not in (int, float) or value < 0:
        raise ValueError("must be a number of milliseconds")
    return int(value)


PROXY_PROTOCOLS = tuple(f"proxy_protocol_{name}" for name in ("none", "v1", "v2", "v2_ssl", "v2_ssl_cn", "unknown"))
BACKEND = {
    "name": NAME,
    "forward_protocol": ("tcp", "http"),
    "forward_port": PORT,
    "forward_port_algorithm": optional(("roundrobin", "leastconn", "first"), "roundrobin"),
    "sticky_sessions": optional(("none", "cookie", "table"), "none"),
    "sticky_sessions_cookie_name": optional(str, ""),
    "on_marked_down_action": optional(
        ("on_marked_down_action_none", "shutdown_sessions"), "on_marked_down_action_none"
    ),
    "proxy_protocol": optional(PROXY_PROTOCOLS, PROXY_PROTOCOLS[0]),
    "send_proxy_v2": optional(bool, False),
    "ssl_bridging": optional(bool, False),
    "ignore_ssl_server_verify": optional(bool),
    "failover_host": optional(str),
    "host": optional(str, ""),
    "redispatch_attempt_count": optional(COUNT),
    "max_retries": optional(COUNT, 3),
    "max_connections": optional(COUNT),
    "timeout_queue": optional(duration),
    "timeout_server": optional(milliseconds, 300_000),
    "timeout_connect": optional(milliseconds, 5000),
    "timeout_tunnel": optional(milliseconds, 900_000),
}
HEALTH_CHECK = {
    "port": PORT,
    "check_delay": milliseconds,
    "check_timeout": milliseconds,
    "check_max_retries": range(1, 2**31),
    "check_send_proxy": optional(bool, False),
    "transient_check_delay": optional(duration, "0.500s"),
}
HTTP_CHECK = {"uri": str, "method": optional(str, "GET"), "code": optional(int), "host_header": optional(str, "")}
CHECK_KINDS = {
    "tcp_config": {},
    "http_config": HTTP_CHECK,
    "https_config": HTTP_CHECK | {"sni": optional(str, "")},
    "mysql_config": {"user": str},
    "pgsql_config": {"user": str},
    "ldap_config": {},
    "redis_config": {},
}
FRONTEND = {
    "name": NAME,
    "inbound_port": PORT,
    "backend_id": UUID,
    "certificate_ids": optional([UUID], []),
    "timeout_client": optional(milliseconds),
    "enable_http3": optional(bool, False),
    "enable_access_logs": optional(bool, False),
    "connection_rate_limit": optional(COUNT),
}
ACL = {"name": NAME, "index": COUNT, "description": optional(str, ""), "action": dict, "match": dict}
ACL_ACTION = {"type": ("allow", "deny", "redirect"), "redirect": optional(dict)}
ACL_REDIRECT = {"type": ("location", "scheme"), "target": NAME, "code": optional(int, 302)}
HTTP_FILTERS = ("acl_http_filter_none", "path_begin", "path_end", "regex", "http_header_match")
ACL_MATCH = {
    "ip_subnet": optional([inputs.address_or_range], []),
    "ips_edge_services": optional(bool, False),
    "http_filter": optional(HTTP_FILTERS, HTTP_FILTERS[0]),
    "http_filter_value": optional([str], []),
    "http_filter_option": optional(str),
    "invert": optional(bool, False),
}


def backend_view(backend, instances=True):
    return wire(backend, lb=balancers.view(backend["_lb"], instances))


def frontend_view(frontend):
    lb = balancers.view(frontend["_lb"], instances=request.method != "GET")
    certificates = (frontend["_lb"]["_certificate"][each] for each in frontend["certificate_ids"])
    first = next((lb_certificates.view(each) for each in certificates), None)
    return wire(frontend, lb=lb, backend=backend_view(frontend["_backend"], instances=False), certificate=first)


def acl_view(acl):
    return wire(acl, frontend=frontend_view(acl["_parent"]))


def add(kind, parent, fields):
    lb = parent.get("_lb", parent)
    row = cloud.add(kind, g.place, lb["_project"], **fields, **dates(), _lb=lb, _parent=parent)
    parent[f"_{kind}"][row["id"]] = row
    balancers.reconfigure(lb)
    return row


def changeable(kind, row_id):
    row = find(kind, row_id)
    balancers.require_ready(row.get("_lb", row))
    return row


def change(row, fields):
    balancers.reconfigure(row["_lb"])
    return inputs.update(row, fields)


def remove(kind, row):
    del row["_parent"][f"_{kind}"][row["id"]]
    cloud.remove(kind, row)
    balancers.reconfigure(row["_lb"])
    return NO_CONTENT


def read_backend():
    fields = inputs.read(BACKEND)
    if fields["sticky_sessions"] == "cookie" and not fields["sticky_sessions_cookie_name"]:
        raise errors.invalid("sticky_sessions_cookie_name", "is required for cookie sessions", "required")
    return fields


def read_health_check(source):
    kinds = [kind for kind in CHECK_KINDS if source.get(kind) is not None] or ["tcp_config"]
    if len(kinds) > 1:
        raise errors.invalid("health_check", f"only one of {', '.join(kinds)} may be set")
    config = inputs.read(CHECK_KINDS[kinds[0]], inputs.check(kinds[0], source.get(kinds[0]) or {}, dict))
    return inputs.read(HEALTH_CHECK, source) | {kinds[0]: config}


def read_pool():
    pool = inputs.read({"server_ip": optional([inputs.address], [])})["server_ip"]
    if len(set(pool)) < len(pool):
        raise errors.invalid("server_ip", "an address is listed twice")
    return pool


@routes.post("/lbs/<lb_id>/backends")
def create_backend(lb_id):
    lb, health_check = changeable("lb", lb_id), read_health_check(inputs.read({"health_check": dict})["health_check"])
    return backend_view(add("backend", lb, read_backend() | {"health_check": health_check, "pool": read_pool()}))


@routes.get("/lbs/<lb_id>/backends")
def list_backends(lb_id):
    return page("backends", named(find("lb", lb_id)["_backend"].values()), backend_view)


@routes.get("/backends/<backend_id>")
def get_backend(backend_id):
    return backend_view(find("backend", backend_id))


@routes.put("/backends/<backend_id>")
def update_backend(backend_id):
    return backend_view(change(changeable("backend", backend_id), read_backend()))


@routes.put("/backends/<backend_id>/healthcheck")
def update_health_check(backend_id):
    return change(changeable("backend", backend_id), {"health_check": read_health_check(inputs.body())})["health_check"]


@routes.route("/backends/<backend_id>/servers", methods=["PUT", "POST", "DELETE"])
def update_pool(backend_id):
    backend, sent = changeable("backend", backend_id), read_pool()
    others = [member for member in backend["pool"] if member not in sent]
    pool = {"PUT": sent, "POST": others + sent, "DELETE": others}[request.method]
    return backend_view(change(backend, {"pool": pool}))


@routes.delete("/backends/<backend_id>")
def delete_backend(backend_id):
    backend = changeable("backend", backend_id)
    if any(frontend["_backend"] is backend for frontend in backend["_lb"]["_frontend"].values()):
        raise errors.in_use("the backend is used by a frontend")
    return remove("backend", backend)


def read_frontend(lb, itself=None):
    fields = inputs.read(FRONTEND)
    backend = find("backend", fields.pop("backend_id"))
    if backend["_lb"] is not lb:
        raise errors.invalid("backend_id", "the backend belongs to another load balancer")
    if any(row["inbound_port"] == fields["inbound_port"] for row in lb["_frontend"].values() if row is not itself):
        raise errors.invalid("inbound_port", "another frontend listens on this port")
    for certificate in (find("certificate", each) for each in fields["certificate_ids"]):
        if certificate["_lb"] is not lb or certificate["status"] != "ready":
            raise errors.invalid("certificate_ids", "the certificate is not ready, or of another load balancer")
    fields["connection_rate_limit"] = fields["connection_rate_limit"] or None
    return fields | {"_backend": backend}


@routes.post("/lbs/<lb_id>/frontends")
def create_frontend(lb_id):
    lb = changeable("lb", lb_id)
    return frontend_view(add("frontend", lb, read_frontend(lb) | {"_acl": {}}))


@routes.get("/lbs/<lb_id>/frontends")
def list_frontends(lb_id):
    return page("frontends", named(find("lb", lb_id)["_frontend"].values()), frontend_view)


@routes.get("/frontends/<frontend_id>")
def get_frontend(frontend_id):
    return frontend_view(find("frontend", frontend_id))


@routes.put("/frontends/<frontend_id>")
def update_frontend(frontend_id):
    frontend = changeable("frontend", frontend_id)
    return frontend_view(change(frontend, read_frontend(frontend["_lb"], frontend)))


def clear_acls(frontend):
    for acl in list(frontend["_acl"].values()):
        remove("acl", acl)


@routes.delete("/frontends/<frontend_id>")
def delete_frontend(frontend_id):
    frontend = changeable("frontend", frontend_id)
    clear_acls(frontend)
    return remove("frontend", frontend)


def read_acl(source=None):
    fields = inputs.read(ACL, source)
    match = inputs.read(ACL_MATCH, fields["match"])
    if not (match["ip_subnet"] or match["ips_edge_services"] or match["http_filter_value"]):
        raise errors.invalid("match", "needs ip_subnet, ips_edge_services or an HTTP filter")
    match["ip_subnet"] = match["ip_subnet"] or ["0.0.0.0/0"]
    action = inputs.read(ACL_ACTION, fields["action"])
    if action["type"] == "redirect":
        action["redirect"] = inputs.read(ACL_REDIRECT, action["redirect"] or {})
    return fields | {"action": action, "match": match}


@routes.post("/frontends/<frontend_id>/acls")
def create_acl(frontend_id):
    return acl_view(add("acl", changeable("frontend", frontend_id), read_acl()))


@routes.put("/frontends/<frontend_id>/acls")
def set_acls(frontend_id):
    frontend = changeable("frontend", frontend_id)
    wanted = [read_acl(source) for source in inputs.read({"acls": optional([dict], [])})["acls"]]
    clear_acls(frontend)
    return {"acls": [acl_view(add("acl", frontend, fields)) for fields in wanted], "total_count": len(wanted)}


@routes.get("/frontends/<frontend_id>/acls")
def list_acls(frontend_id):
    return page("acls", named(find("frontend", frontend_id)["_acl"].values()), acl_view)


@routes.get("/acls/<acl_id>")
def get_acl(acl_id):
    return acl_view(find("acl", acl_id))


@routes.put("/acls/<acl_id>")
def update_acl(acl_id):
    return acl_view(change(changeable("acl", acl_id), read_acl()))


@routes.delete("/acls/<acl_id>")
def delete_acl(acl_id):
    return remove("acl", changeable("acl", acl_id))
