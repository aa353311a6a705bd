"""Instance API: servers, their power states and their user data."""

import re

from flask import Response, g, request

from .. import errors, inputs
from ..catalog import SERVER_TYPES
from ..inputs import NAME, TAGS, UUID, optional
from ..lookup import NO_CONTENT, api, find, instance_page, ordered, rows, same_project, where
from ..state import ORGANIZATION, cloud, fixed_id, instance_dates, new_id, wire
from . import instance_groups as groups
from . import instance_ips as ips
from . import instance_nics as nics
from . import instance_volumes as volumes
from .marketplace import LABELS

routes = api("instance_servers", "/instance/v1/zones/<zone>/servers")

SERVER = {
    "name": NAME,
    "commercial_type": str,
    "tags": TAGS,
    "dynamic_ip_required": optional(bool, True),
    "protected": optional(bool, False),
    "boot_type": optional(("local", "rescue"), "local"),
    "admin_password_encryption_ssh_key_id": optional(str),
}
LINKS = ("volumes", "public_ips", "security_group", "placement_group", "enable_ipv6", "routed_ip_enabled")
ALLOWED_ACTIONS = {
    "stopped": ["poweron", "backup"],
    "starting": ["stop_in_place", "backup"],
    "running": ["poweroff", "terminate", "reboot", "stop_in_place", "backup"],
    "stopping": ["stop_in_place", "backup"],
    "stopped in place": ["poweron", "poweroff", "terminate", "reboot", "backup"],
}
MAX_USER_DATA_BYTES = 127_998


def allowed_actions(server):
    attaching = any(volumes.slot_view(volume)["state"] == "attaching" for volume in server["_volumes"].values())
    return [] if attaching else ALLOWED_ACTIONS[server["state"]]


def view(server):
    public_ips, placement = ips.views_on(server), server["_placement_group"]
    return wire(
        server,
        hostname=re.sub(r"[^a-z0-9.-]", "-", server["name"].lower()),
        volumes={slot: volumes.slot_view(volume) for slot, volume in server["_volumes"].items()},
        public_ip=public_ips[0] if public_ips else None,
        public_ips=public_ips,
        private_nics=[wire(nic) for nic in server["_nics"].values()],
        security_group=groups.brief(server["_security_group"]),
        # Only the placement group's own routes tell whether its policy is respected.
        placement_group=placement and wire(placement, policy_respected=False),
        allowed_actions=allowed_actions(server),
        dns=f"{server['id']}.pub.instances.scw.cloud",
    )


def reject_extra_keys(*known):
    sent = inputs.body()
    for key in sent.keys() - {*SERVER, *LINKS, *known}:
        raise errors.invalid_field(key, "extra keys not allowed")
    if sent.get("enable_ipv6") or sent.get("routed_ip_enabled") is False:
        raise errors.invalid("routed_ip_enabled", "only routed IPs are supported: use a routed_ipv6 flexible IP")


def require_stock(name):
    if not cloud.in_stock(g.place, name):
        raise errors.out_of_stock(name)


def available_offer(name):
    if name not in SERVER_TYPES:
        raise errors.invalid("commercial_type", f"{name} is not a server type of this zone")
    require_stock(name)
    return SERVER_TYPES[name]


def wanted_image(id_or_label, offer):
    if id_or_label in LABELS:
        id_or_label = fixed_id(g.place, id_or_label, "instance_sbs", offer.arch)
    image = volumes.find_image(id_or_label)
    if image["arch"] != offer.arch:
        raise errors.invalid("image", f"an {image['arch']} image cannot run on an {offer.arch} server")
    return image


def wanted_group(kind, group_id, project, server_id=None):
    if group_id is None:
        return None
    try:
        UUID(group_id)
    except ValueError:
        raise errors.invalid_field(kind, "not a valid value") from None
    group = same_project(kind, find(kind, group_id), project)
    if kind == "placement_group" and len(group["_servers"].keys() - {server_id}) >= groups.MAX_PLACEMENT_MEMBERS:
        raise errors.invalid(kind, f"a placement group holds {groups.MAX_PLACEMENT_MEMBERS} servers at most")
    return group


def set_group(server, kind, group):
    if previous := server.get(f"_{kind}"):
        del previous["_servers"][server["id"]]
    server[f"_{kind}"] = group
    if group:
        group["_servers"][server["id"]] = server


@routes.post("")
def create_server():
    reject_extra_keys("project", "organization", "image", "public_ip")
    project, fields, sent = inputs.project("project"), inputs.read(SERVER), inputs.body()
    addresses = {"public_ip": optional(UUID), "public_ips": optional([UUID], [])}
    links = inputs.read({"image": optional(str), "volumes": optional(dict, {}), **addresses})
    offer = available_offer(fields["commercial_type"])
    image = wanted_image(links["image"], offer) if links["image"] else None
    security, placement = (wanted_group(key, sent.get(key), project) for key in ("security_group", "placement_group"))
    public_ips = ips.attachable(links["public_ips"] or filter(None, [links["public_ip"]]), project)
    cloud.check_quota("server")
    slots = volumes.plan_for_new_server(links["volumes"], image, offer, project)
    server = cloud.add(
        "server",
        g.place,
        project,
        **fields,
        **instance_dates(),
        **dict.fromkeys(("ipv6", "private_ip", "bootscript", "location")),
        **{key: [] for key in ("extra_networks", "maintenances", "filesystems", "_ips")},
        **{key: {} for key in ("_volumes", "_nics", "_user_data")},
        arch=offer.arch,
        organization=ORGANIZATION,
        project=project,
        zone=g.place,
        image=image and volumes.image_view(image),
        state="stopped",
        state_detail="",
        mac_address=cloud.mac_address("de:00"),
        routed_ip_enabled=True,
        enable_ipv6=False,
        end_of_service=False,
    )
    set_group(server, "security_group", security or groups.default_security_group(project))
    set_group(server, "placement_group", placement)
    volumes.set_all(server, {slot: make() for slot, make in slots.items()}, at_once=True)
    ips.set_all(server, public_ips)
    return {"server": view(server)}, 201


@routes.get("")
def list_servers():
    def of_nics(key):
        return lambda server: [nic[key] for nic in server["_nics"].values()]

    found = where(
        rows("server"),
        state=lambda server: [server["state"], server["state"].replace(" ", "_")],
        commercial_type=lambda server: server["commercial_type"],
        servers=lambda server: server["id"],
        private_network=of_nics("private_network_id"),
        private_networks=of_nics("private_network_id"),
        private_nic_mac_address=of_nics("mac_address"),
        private_ip=lambda server: server["private_ip"],
        with_ip=lambda server: [ip["address"] for ip in server["_ips"]],
        without_ip=lambda server: [False, not server["_ips"]],
    )
    return instance_page("servers", ordered(found, request.args.get("order", "creation_date_desc")), view)


@routes.get("/<server_id>")
def get_server(server_id):
    return {"server": view(find("server", server_id))}


def require_stopped(server, purpose):
    nics.require_settled(server)
    if server["state"] != "stopped":
        raise errors.in_use(f"the server must be powered off to {purpose}")


def require_unprotected(server):
    if server["protected"]:
        raise errors.precondition("protected_resource", "the server is protected")


@routes.patch("/<server_id>")
def update_server(server_id):
    server = find("server", server_id)
    reject_extra_keys()
    project, changes, sent = server["project"], inputs.given(SERVER), inputs.body()
    links = inputs.given({"volumes": dict, "public_ips": [UUID], "security_group": dict})
    if links or server["state_detail"] == "terminating":
        nics.require_settled(server)
    if changes.get("commercial_type", server["commercial_type"]) != server["commercial_type"]:
        require_stopped(server, "change its type")
        if available_offer(changes["commercial_type"]).arch != server["arch"] or server["_placement_group"]:
            raise errors.invalid("commercial_type", "needs the same architecture, and no placement group")
    new_groups = {}
    if "placement_group" in sent:
        new_groups["placement_group"] = wanted_group("placement_group", sent["placement_group"], project, server_id)
        require_stopped(server, "change its placement group")
    if "security_group" in links:
        group_id = inputs.read({"id": UUID}, links["security_group"])["id"]
        new_groups["security_group"] = wanted_group("security_group", group_id, project)
    public_ips = ips.attachable(links.get("public_ips", ()), project, server)
    if "volumes" in links:
        volumes.set_all(server, volumes.plan_replacement(server, links["volumes"]))
    if "public_ips" in links:
        ips.set_all(server, public_ips)
    for kind, group in new_groups.items():
        set_group(server, kind, group)
    return {"server": view(inputs.update(server, changes))}


def remove(server):
    """SBS volumes and flexible IPs are only detached."""
    volumes.set_all(server, {})
    ips.set_all(server, [])
    if not cloud.settings.interfaces_outlive_servers:
        for nic in list(server["_nics"].values()):
            nics.remove(nic)
    for kind in ("security_group", "placement_group"):
        set_group(server, kind, None)
    cloud.remove("server", server)


@routes.delete("/<server_id>")
def delete_server(server_id):
    server = find("server", server_id)
    require_unprotected(server)
    require_stopped(server, "be deleted")
    remove(server)
    return NO_CONTENT


def become_running(server):
    location = dict.fromkeys(("platform_id", "cluster_id", "hypervisor_id", "node_id"), "1")
    server.update(state="running", state_detail="booting kernel", location={"zone_id": server["zone"], **location})
    server["_starts"] = server.get("_starts", 0) + 1
    ips.take_dynamic(server)


def become_stopped(server):
    server.update(state="stopped", state_detail="", location=None)
    ips.drop_dynamic(server)


def become_stopped_in_place(server):
    server.update(state="stopped in place", state_detail="stopped in place")


def become_terminated(server):
    for volume in filter(volumes.is_local, server["_volumes"].values()):
        cloud.remove("local_volume", volume)
    remove(server)


#: Action -> the state and detail that it shows, and what follows.
ACTIONS = {
    "poweron": ("starting", "allocating node", become_running),
    "poweroff": ("stopping", "stopping", become_stopped),
    "reboot": ("stopping", "rebooting", become_running),
    "stop_in_place": ("stopping", "stopping in place", become_stopped_in_place),
    "terminate": ("stopping", "terminating", become_terminated),
}


@routes.get("/<server_id>/action")
def list_actions(server_id):
    return {"actions": allowed_actions(find("server", server_id))}


@routes.post("/<server_id>/action")
def act(server_id):
    server = find("server", server_id)
    action = inputs.read({"action": optional(tuple(ACTIONS), "poweron")})["action"]
    state, detail, finish = ACTIONS[action]
    # Users report `precondition_failed` for an action in the wrong state, and not `transient_state`.
    if action not in allowed_actions(server) or server["state"] in ("starting", "stopping"):
        raise errors.unusable(f"{action} is not allowed while the server is {server['state']}")
    if action != "poweron":  # scaleway/docs-content, pages/instances/how-to/use-protected-instance.mdx
        require_unprotected(server)
    if action == "terminate":
        ips.set_all(server, [])
    if action == "poweron":
        if "0" not in server["_volumes"]:
            raise errors.unusable("the server has no root volume")
        if server["state"] == "stopped":
            require_stock(server["commercial_type"])
        else:
            detail = server["state_detail"]
        if cloud.settings.failing_server_starts > 0:
            cloud.settings.failing_server_starts -= 1
            finish = become_stopped
    inputs.update(server, {"state": state, "state_detail": detail})
    cloud.later(lambda: finish(server))
    task = {"id": new_id(), "description": f"server_{action}", "status": "pending", "progress": 0, "zone": g.place}
    links = {"href_from": f"/servers/{server_id}/action", "href_result": f"/servers/{server_id}"}
    return {"task": task | links | {"started_at": server["modification_date"], "terminated_at": None}}, 202


@routes.post("/<server_id>/attach-volume")
def attach_volume(server_id):
    server = find("server", server_id)
    fields = inputs.read({"volume_id": UUID, "volume_type": optional(volumes.VOLUME_TYPE)})
    nics.require_settled(server)
    volume = volumes.attachable(fields["volume_id"], fields["volume_type"], server["project"])
    if volumes.is_local(volume):
        require_stopped(server, "attach a local volume")
    free = [str(slot) for slot in range(volumes.MAX_VOLUMES) if str(slot) not in server["_volumes"]]
    if not free:
        raise errors.invalid("volume_id", f"a server holds {volumes.MAX_VOLUMES} volumes at most")
    volumes.set_all(server, server["_volumes"] | {free[0]: volume})
    return {"server": view(server)}


@routes.post("/<server_id>/detach-volume")
def detach_volume(server_id):
    server, volume_id = find("server", server_id), inputs.read({"volume_id": UUID})["volume_id"]
    nics.require_settled(server)
    kept = {slot: volume for slot, volume in server["_volumes"].items() if volume["id"] != volume_id}
    if len(kept) == len(server["_volumes"]):
        raise errors.invalid("volume_id", f"Volume {volume_id} is not attached to this server")
    volumes.set_all(server, kept)
    return {"server": view(server)}


@routes.get("/<server_id>/user_data")
def list_user_data(server_id):
    return {"user_data": sorted(find("server", server_id)["_user_data"])}


@routes.patch("/<server_id>/user_data/<key>")
def set_user_data(server_id, key):
    server, content = find("server", server_id), request.get_data()
    if len(content) > MAX_USER_DATA_BYTES:
        raise errors.invalid("content", f"must not be longer than {MAX_USER_DATA_BYTES} bytes")
    server["_user_data"][key] = content
    return NO_CONTENT


def user_data_with(server_id, key):
    user_data = find("server", server_id)["_user_data"]
    if key not in user_data:
        raise errors.Refusal(404)
    return user_data


@routes.get("/<server_id>/user_data/<key>")
def get_user_data(server_id, key):
    return Response(user_data_with(server_id, key)[key], mimetype="text/plain")


@routes.delete("/<server_id>/user_data/<key>")
def delete_user_data(server_id, key):
    del user_data_with(server_id, key)[key]
    return NO_CONTENT
