"""Public Gateway API: gateways, their addresses, and their attachments to private networks."""

import ipaddress

from flask import g

from .. import errors, inputs
from ..inputs import NAME, TAGS, UUID, optional
from ..lookup import NO_CONTENT, api, find, flag, page, rows, same_project, where
from ..state import ORGANIZATION, cloud, dates, new_id, region_of, wire
from . import ipam

routes = api("gateways", "/vpc-gw/v2/zones/<zone>")

BANDWIDTHS = {"VPC-GW-S": 100, "VPC-GW-M": 1000}
ZONES_WITHOUT_GATEWAYS = ("fr-par-3",)
SWITCH = optional(bool, False)


@routes.before_request
def check_zone():
    if g.place in ZONES_WITHOUT_GATEWAYS:
        raise errors.plain(501, "unknown service")


def add(kind, project, **fields):
    owner = {"organization_id": ORGANIZATION, "project_id": project}
    return cloud.add(kind, g.place, project, **fields, **owner, **dates(), zone=g.place)


def add_ip(project, tags=()):
    address = cloud.public_address()
    reverse = f"{'-'.join(reversed(address.split('.')))}.instances.scw.cloud"
    return add("gateway_ip", project, address=address, reverse=reverse, tags=list(tags))


@routes.post("/ips")
def create_ip():
    return wire(add_ip(inputs.project(), **inputs.read({"tags": TAGS})))


@routes.get("/ips")
def list_ips():
    return page("ips", rows("gateway_ip"))


@routes.get("/ips/<ip_id>")
def get_ip(ip_id):
    return wire(find("gateway_ip", ip_id))


def require_free(ip):
    if "gateway_id" in ip:
        raise errors.in_use(f"IP {ip['id']} is attached to a gateway")
    return ip


@routes.delete("/ips/<ip_id>")
def delete_ip(ip_id):
    cloud.remove("gateway_ip", require_free(find("gateway_ip", ip_id)))
    return NO_CONTENT


def view(gateway):
    return wire(gateway, ipv4=wire(gateway["_ip"]), gateway_networks=[wire(link) for link in gateway["_links"]])


def require_running(gateway):
    if gateway["status"] != "running":
        raise errors.transient("gateway", gateway["id"], gateway["status"])
    return gateway


def project_keys(project):
    keys = cloud.tables["ssh_key"].values()
    return [key["public_key"] for key in keys if key["_project"] == project and not key["disabled"]]


@routes.post("/gateways")
def create_gateway():
    project = inputs.project()
    fields = inputs.read({"name": NAME, "tags": TAGS, "type": tuple(BANDWIDTHS)})
    more = inputs.read({"ip_id": optional(UUID), "enable_smtp": SWITCH, "enable_bastion": SWITCH})
    ip = require_free(same_project("ip_id", find("gateway_ip", more["ip_id"]), project)) if more["ip_id"] else None
    cloud.check_quota("gateway")
    gateway = add(
        "gateway",
        project,
        **fields,
        status="allocating",
        bandwidth=BANDWIDTHS[fields["type"]],
        bastion_allowed_ips=["0.0.0.0/0"],
        bastion_enabled=more["enable_bastion"],
        bastion_port=61000,
        smtp_enabled=more["enable_smtp"],
        is_legacy=False,
        _ip=ip or add_ip(project),
        _links=[],
        _bastion_keys=project_keys(project) if more["enable_bastion"] else [],
    )
    gateway["_ip"]["gateway_id"] = gateway["id"]
    cloud.later(lambda: gateway.update(status="configuring", version="0.7.8"), 0.5)
    cloud.later(lambda: gateway.update(status="running"))
    return view(gateway)


@routes.get("/gateways")
def list_gateways():
    found = where(
        rows("gateway"), private_network_ids=lambda gateway: [link["private_network_id"] for link in gateway["_links"]]
    )
    return page("gateways", found, view)


@routes.get("/gateways/<gateway_id>")
def get_gateway(gateway_id):
    return view(find("gateway", gateway_id))


def import_keys(gateway):
    """The bastion copies the project's keys while the gateway is `configuring`, and does not follow them later."""
    cloud.later(lambda: gateway.update(_bastion_keys=project_keys(gateway["_project"])), 0.9)
    cloud.transition(gateway, "status", "configuring", "running")


@routes.patch("/gateways/<gateway_id>")
def update_gateway(gateway_id):
    gateway = require_running(find("gateway", gateway_id))
    fields = inputs.given({"name": NAME, "tags": TAGS, "enable_bastion": bool, "bastion_port": range(1024, 61001)})
    is_enabled = fields.pop("enable_bastion", gateway["bastion_enabled"])
    if is_enabled and not gateway["bastion_enabled"]:
        import_keys(gateway)
    elif is_enabled != gateway["bastion_enabled"]:
        cloud.transition(gateway, "status", "configuring", "running")
    return view(inputs.update(gateway, fields | {"bastion_enabled": is_enabled}))


@routes.post("/gateways/<gateway_id>/refresh-ssh-keys")
def refresh_ssh_keys(gateway_id):
    gateway = require_running(find("gateway", gateway_id))
    import_keys(gateway)
    return view(gateway)


def ipv4_range(value):
    return str(ipaddress.IPv4Network(inputs.convert(value, str)))


@routes.put("/gateways/<gateway_id>/bastion-allowed-ips")
def set_allowed_ips(gateway_id):
    gateway = require_running(find("gateway", gateway_id))
    gateway["bastion_allowed_ips"] = inputs.read({"ip_ranges": [ipv4_range]})["ip_ranges"]
    cloud.transition(gateway, "status", "configuring", "running")
    return {"ip_ranges": gateway["bastion_allowed_ips"]}


@routes.delete("/gateways/<gateway_id>")
def delete_gateway(gateway_id):
    gateway, deletes_ip = find("gateway", gateway_id), flag("delete_ip")
    if gateway["status"] != "failed":
        require_running(gateway)
    if gateway["_links"]:
        raise errors.in_use("the gateway is attached to a Private Network")

    def remove():
        cloud.remove("gateway", gateway)
        del gateway["_ip"]["gateway_id"]
        if deletes_ip:
            cloud.remove("gateway_ip", gateway["_ip"])

    gateway["status"] = "deleting"
    cloud.later(remove)
    return view(gateway)


def lease(link, booked_id):
    """Give an attachment its private address: the booked one, or else a new one."""
    gateway = link["_gateway"]
    holder = {"type": "vpc_gateway_network", "id": link["id"], "mac_address": link["_mac"], "name": gateway["name"]}
    booked = [booked_id] if booked_id else []
    link["_ips"] = ipam.join(link["_network"], gateway["_project"], booked, holder, families=(False,))
    link["ipam_ip_id"] = link["_ips"][0]["id"]


def reconfigure(link, status):
    cloud.transition(link, "status", status, "ready")
    cloud.transition(link["_gateway"], "status", "configuring", "running")


@routes.post("/gateway-networks")
def attach_network():
    fields = inputs.read({"gateway_id": UUID, "private_network_id": UUID, "push_default_route": SWITCH})
    more = inputs.read({"enable_masquerade": SWITCH, "ipam_ip_id": optional(UUID)})
    gateway = require_running(find("gateway", fields["gateway_id"]))
    network = find("private_network", fields["private_network_id"], region_of(g.place))
    same_project("private_network_id", network, gateway["_project"])
    if any(link["_network"] is network for link in gateway["_links"]):
        raise errors.in_use("the gateway is already attached to this Private Network")
    link = {"id": new_id(), **fields, **dates(), "masquerade_enabled": more["enable_masquerade"], "zone": g.place}
    link |= {"_gateway": gateway, "_network": network, "_mac": cloud.mac_address("02:00").upper()}
    lease(link, more["ipam_ip_id"])
    link = cloud.add("gateway_network", g.place, gateway["_project"], **link)
    gateway["_links"].append(link)
    reconfigure(link, "created")
    cloud.later(lambda: link.update(mac_address=link["_mac"]))
    return wire(link)


@routes.get("/gateway-networks")
def list_attachments():
    found = where(
        rows("gateway_network"),
        gateway_ids=lambda link: link["gateway_id"],
        private_network_ids=lambda link: link["private_network_id"],
    )
    return page("gateway_networks", found)


@routes.get("/gateway-networks/<link_id>")
def get_attachment(link_id):
    return wire(find("gateway_network", link_id))


@routes.patch("/gateway-networks/<link_id>")
def update_attachment(link_id):
    link = find("gateway_network", link_id)
    require_running(link["_gateway"])
    fields = inputs.given({"push_default_route": bool, "enable_masquerade": bool, "ipam_ip_id": UUID})
    if (booked_id := fields.pop("ipam_ip_id", link["ipam_ip_id"])) != link["ipam_ip_id"]:
        earlier = link["_ips"]
        lease(link, booked_id)
        ipam.leave(earlier)
    if "enable_masquerade" in fields:
        fields["masquerade_enabled"] = fields.pop("enable_masquerade")
    reconfigure(inputs.update(link, fields), "configuring")
    return wire(link)


@routes.delete("/gateway-networks/<link_id>")
def detach_network(link_id):
    link = find("gateway_network", link_id)
    if link["status"] != "ready":
        raise errors.transient("gateway_network", link["id"], link["status"])

    def remove():
        ipam.leave(link["_ips"])
        link["_gateway"]["_links"].remove(link)
        cloud.remove("gateway_network", link)

    link["status"] = "detaching"
    cloud.later(remove)
    return wire(link)
