"""Load Balancer API: balancers, their IPs and their private networks."""

from ipaddress import ip_address

from flask import g

from .. import errors, inputs
from ..catalog import LB_TYPES, MAX_PRIVATE_NETWORKS
from ..inputs import NAME, TAGS, UUID, optional
from ..lookup import NO_CONTENT, api, find, flag, page, rows, same_project, where
from ..state import ORGANIZATION, cloud, dates, new_id, region_of, wire
from . import ipam

routes = api("lb", "/lb/v1/zones/<zone>")

SSL_LEVELS = tuple(f"ssl_compatibility_level_{level}" for level in ("intermediate", "modern", "old", "unknown"))
# A PUT replaces all of these: what it leaves out goes back to the default.
LB = {"name": NAME, "description": optional(str, ""), "tags": TAGS}
LB["ssl_compatibility_level"] = optional(SSL_LEVELS, SSL_LEVELS[0])


def stuck_in(lb):
    stuck = cloud.settings.stuck_load_balancers
    return stuck.get(lb["id"]) or stuck.get(lb["name"])


def status(lb):
    return "pending" if lb["status"] == "ready" and stuck_in(lb) == "pending" else lb["status"]


def later(lb, action, share=1.0):
    cloud.later(action, share, held=lambda: stuck_in(lb) == lb["status"])


def view(lb, instances=True):
    return wire(
        lb,
        status=status(lb),
        instances=[wire(lb["_instance"])] if instances and lb["status"] != "to_create" else [],
        ip=[wire(ip) for ip in lb["_ips"]],
        backend_count=len(lb["_backend"]),
        frontend_count=len(lb["_frontend"]),
        private_network_count=len(lb["_networks"]),
    )


def require_ready(lb):
    if lb["status"] == "error":
        raise errors.unusable("the load balancer is in error")
    if status(lb) != "ready":
        raise errors.transient("lb", lb["id"], status(lb))
    if cloud.settings.busy_after_each_change and lb["_instance"]["status"] == "pending":
        raise errors.transient("lb", lb["id"], "pending")
    return lb


def reconfigure(lb):
    cloud.transition(lb["_instance"], "status", "pending", "ready")


def place():
    return {"region": region_of(g.place), "zone": g.place}


def available_type():
    name = inputs.check("type", inputs.read({"type": str})["type"].lower(), tuple(LB_TYPES))
    if not cloud.in_stock(g.place, name):
        raise errors.out_of_stock(name)
    return name


@routes.get("/lb-types")
def list_types():
    def type_view(name):
        stock = "available" if cloud.in_stock(g.place, name) else "out_of_stock"
        details = {"description": name.upper(), "bandwidth": LB_TYPES[name][0], "multicloud": False}
        return {"name": name, "stock_status": stock, **details, **place()}

    return page("lb_types", LB_TYPES, type_view)


def add_ip(project, is_ipv6, tags=(), reverse=None):
    address = cloud.public_address(is_ipv6)
    label = ip_address(address).reverse_pointer.removesuffix(".ip6.arpa") if is_ipv6 else address.replace(".", "-")
    fields = {"ip_address": address, "reverse": reverse or f"{label}.lb.{region_of(g.place)}.scw.cloud"}
    owner = {"organization_id": ORGANIZATION, "project_id": project}
    return cloud.add("lb_ip", g.place, project, **fields, **owner, **place(), lb_id=None, tags=list(tags))


def is_ipv6(ip):
    return ":" in ip["ip_address"]


def require_free(ip):
    if ip["lb_id"]:
        raise errors.in_use(f"IP {ip['id']} is attached to a load balancer")
    return ip


def require_one_per_family(families):
    if len(set(families)) < len(families):
        raise errors.invalid("ip_ids", "a load balancer takes one IPv4 and one IPv6 address at most")
    if families == [True]:
        raise errors.invalid("ip_ids", "an IPv6 address needs an IPv4 address beside it")


@routes.post("/ips")
def create_ip():
    project = inputs.project()
    fields = inputs.read({"is_ipv6": optional(bool, False), "tags": TAGS, "reverse": optional(str)})
    cloud.check_quota("lb_ip")
    return wire(add_ip(project, **fields))


@routes.get("/ips")
def list_ips():
    found = where(
        rows("lb_ip"),
        ip_address=lambda ip: ip["ip_address"],
        ip_type=lambda ip: ["all", "ipv6" if is_ipv6(ip) else "ipv4"],
    )
    return page("ips", found)


@routes.get("/ips/<ip_id>")
def get_ip(ip_id):
    return wire(find("lb_ip", ip_id))


@routes.patch("/ips/<ip_id>")
def update_ip(ip_id):
    ip, changes = find("lb_ip", ip_id), inputs.given({"tags": TAGS, "reverse": str, "lb_id": UUID})
    if changes.get("lb_id", ip["lb_id"]) != ip["lb_id"]:
        lb = require_ready(same_project("lb_id", find("lb", changes["lb_id"]), ip["_project"]))
        require_one_per_family([is_ipv6(each) for each in (*lb["_ips"], require_free(ip))])
        lb["_ips"].append(ip)
        reconfigure(lb)
    return wire(inputs.update(ip, changes))


@routes.delete("/ips/<ip_id>")
def release_ip(ip_id):
    cloud.remove("lb_ip", require_free(find("lb_ip", ip_id)))
    return NO_CONTENT


def wanted_ips(project):
    assign = {"assign_flexible_ip": optional(bool), "assign_flexible_ipv6": optional(bool)}
    sent = inputs.read({"ip_id": optional(UUID), "ip_ids": optional([UUID], []), **assign})
    ids = filter(None, [sent["ip_id"], *sent["ip_ids"]])
    ips = [require_free(same_project("ip_ids", find("lb_ip", ip_id), project)) for ip_id in ids]
    new_ipv4 = not ips if sent["assign_flexible_ip"] is None else sent["assign_flexible_ip"]
    new = [ipv6 for ipv6, wanted in ((False, new_ipv4), (True, sent["assign_flexible_ipv6"])) if wanted]
    require_one_per_family([*map(is_ipv6, ips), *new])
    cloud.check_quota("lb_ip", len(new))
    return ips + [add_ip(project, ipv6) for ipv6 in new]


@routes.post("/lbs")
def create_lb():
    project, fields, lb_type = inputs.project(), inputs.read(LB), available_type()
    cloud.check_quota("lb")
    lb = cloud.add(
        "lb",
        g.place,
        project,
        **fields,
        **dates(),
        **place(),
        type=lb_type,
        organization_id=ORGANIZATION,
        project_id=project,
        status="to_create",
        subscriber=None,
        route_count=0,
        _ips=wanted_ips(project),
        _instance={"id": new_id(), "status": "unknown", "ip_address": "", **dates(), **place()},
        _backend={},
        _frontend={},
        _certificate={},
        _networks={},
    )
    for ip in lb["_ips"]:
        ip["lb_id"] = lb["id"]
    outcome = "ready"
    if cloud.settings.failing_load_balancers > 0:
        cloud.settings.failing_load_balancers -= 1
        outcome = "error"

    def start():
        lb["status"] = "creating"
        later(lb, finish, 0.5)

    def finish():
        lb["status"] = lb["_instance"]["status"] = outcome

    later(lb, start, 0.5)
    return view(lb)


@routes.get("/lbs")
def list_lbs():
    return page("lbs", where(rows("lb"), lb_ids=lambda lb: lb["id"]), view)


@routes.get("/lbs/<lb_id>")
def get_lb(lb_id):
    return view(find("lb", lb_id))


@routes.put("/lbs/<lb_id>")
def update_lb(lb_id):
    lb = require_ready(find("lb", lb_id))
    reconfigure(inputs.update(lb, inputs.read(LB | {"description": str})))
    return view(lb)


@routes.post("/lbs/<lb_id>/migrate")
def migrate_lb(lb_id):
    lb = require_ready(find("lb", lb_id))
    inputs.update(lb, {"type": available_type(), "status": "migrating"})
    later(lb, lambda: lb.update(status="ready"))
    return view(lb)


@routes.delete("/lbs/<lb_id>")
def delete_lb(lb_id):
    lb, release = find("lb", lb_id), flag("release_ip")
    if lb["status"] != "error":
        require_ready(lb)

    def finish():
        for ip in lb["_ips"]:
            ip["lb_id"] = None
            if release:
                cloud.remove("lb_ip", ip)
        for network_id in list(lb["_networks"]):
            leave(lb, network_id)
        for frontend in lb["_frontend"].values():
            for acl in frontend["_acl"].values():
                cloud.remove("acl", acl)
            cloud.remove("frontend", frontend)
        for kind in ("backend", "certificate"):
            for row in lb[f"_{kind}"].values():
                cloud.remove(kind, row)
        cloud.remove("lb", lb)

    lb["status"] = "to_delete"
    later(lb, finish)
    return NO_CONTENT


def leave(lb, network_id):
    if attachment := lb["_networks"].pop(network_id, None):
        ipam.leave(attachment["_ips"])


@routes.get("/lbs/<lb_id>/private-networks")
def list_networks(lb_id):
    lb = find("lb", lb_id)
    return page("private_network", lb["_networks"].values(), lambda row: wire(row, lb=view(lb, instances=False)))


@routes.post("/lbs/<lb_id>/attach-private-network")
def attach_network(lb_id):
    lb = require_ready(find("lb", lb_id))
    sent = inputs.read({"private_network_id": UUID, "ipam_ids": optional([UUID], [])})
    network = find("private_network", sent["private_network_id"], lb["region"])
    same_project("private_network_id", network, lb["_project"])
    if network["id"] in lb["_networks"]:
        raise errors.invalid("private_network_id", "the load balancer is already attached to this Private Network")
    if len(lb["_networks"]) >= MAX_PRIVATE_NETWORKS:
        raise errors.over_quota("lb_private_network", MAX_PRIVATE_NETWORKS, len(lb["_networks"]))
    holder = {"type": "lb_server", "id": lb_id, "name": lb["name"], "mac_address": cloud.mac_address("02:00")}
    ips = ipam.join(network, lb["_project"], sent["ipam_ids"], holder, families=[False])
    attachment = lb["_networks"][network["id"]] = {
        "private_network_id": network["id"],
        "ipam_ids": [ip["id"] for ip in ips],
        "dhcp_config": {"ip_id": ips[0]["id"]},
        **dates(),
        "_ips": ips,
    }
    cloud.transition(attachment, "status", "pending", "ready")
    return wire(attachment, lb=view(lb))


@routes.post("/lbs/<lb_id>/detach-private-network")
def detach_network(lb_id):
    lb, network_id = require_ready(find("lb", lb_id)), inputs.read({"private_network_id": UUID})["private_network_id"]
    attachment = lb["_networks"].get(network_id)
    if not attachment:
        raise errors.plain(404, "private network not Found")
    if attachment["status"] == "pending":
        raise errors.transient("lb_private_network", network_id, "pending")
    attachment["status"] = "pending"
    cloud.later(lambda: leave(lb, network_id))
    return NO_CONTENT
