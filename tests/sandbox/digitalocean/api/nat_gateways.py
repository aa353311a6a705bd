"""VPC NAT gateways. A droplet without a public interface reaches the internet through its VPC's default gateway."""

from flask import Blueprint, request

from ..cloud import new_uuid
from ..protocol import Refusal, body, find, page, public
from . import catalog, vpcs

routes = Blueprint("nat_gateways", __name__)

TIMEOUTS = {f"{protocol}_timeout_seconds": 30 for protocol in ("udp", "icmp", "tcp")}
SHAPE = {
    **{"name": str, "type": {"PUBLIC"}, "region": str, "size": range(1, 17)},
    **{"vpcs": [{"vpc_uuid": str, "default_gateway": bool}], **dict.fromkeys(TIMEOUTS, int)},
}


def _urn(gateway):
    return f"do:nat_gateway:{gateway['id']}"


@routes.get("/vpc_nat_gateways")
def list_gateways(cloud):
    wanted = {key: request.args[key].lower() for key in ("state", "region", "type", "name") if key in request.args}
    found = [one for one in cloud.nat_gateways.values() if all(one[key].lower() == wanted[key] for key in wanted)]
    return page(cloud, "vpc_nat_gateways", found)


@routes.post("/vpc_nat_gateways")
def create_gateway(cloud):
    fields = body(SHAPE, "name", "type", "region", "size", "vpcs")
    catalog.open_region(fields["region"])
    if not fields["vpcs"] or not all(link.get("vpc_uuid") for link in fields["vpcs"]):
        raise Refusal("a NAT gateway needs a VPC")
    networks = [vpcs.place(cloud, fields["region"], link["vpc_uuid"]) for link in fields["vpcs"]]
    times = dict.fromkeys(("created_at", "updated_at"), cloud.timestamp())
    gateway = {"id": new_uuid(), "state": "NEW", **TIMEOUTS, **fields, **times}
    gateway["vpcs"] = [
        {"default_gateway": False, **link, "gateway_ip": vpcs.join(vpc, _urn(gateway), gateway)}
        for link, vpc in zip(fields["vpcs"], networks, strict=True)
    ]
    cloud.nat_gateways[gateway["id"]] = gateway

    def start():
        if gateway["state"] == "NEW":
            gateway.update(state="ACTIVE", egresses={"public_gateways": [{"ipv4": cloud.public_ipv4()}]})

    cloud.later(start)
    return {"vpc_nat_gateway": public(gateway)}, 202


@routes.get("/vpc_nat_gateways/<gateway_id>")
def get_gateway(cloud, gateway_id):
    return {"vpc_nat_gateway": public(find(cloud.nat_gateways, gateway_id))}


@routes.put("/vpc_nat_gateways/<gateway_id>")
def update_gateway(cloud, gateway_id):
    gateway = find(cloud.nat_gateways, gateway_id)
    fields = body({key: SHAPE[key] for key in ("name", "size", "vpcs", *TIMEOUTS)}, "name", "size")
    links = {link["vpc_uuid"]: link for link in gateway["vpcs"]}
    for link in fields.pop("vpcs", ()):
        find(links, link.get("vpc_uuid")).update(link)
    gateway.update(fields, updated_at=cloud.timestamp())
    return {"vpc_nat_gateway": public(gateway)}


@routes.delete("/vpc_nat_gateways/<gateway_id>")
def delete_gateway(cloud, gateway_id):
    gateway = find(cloud.nat_gateways, gateway_id)

    def remove():
        del cloud.nat_gateways[gateway_id]
        for link in gateway["vpcs"]:
            vpcs.leave(cloud, _urn(gateway), link)

    if gateway["state"] != "DELETING":
        gateway["state"] = "DELETING"
        cloud.later(remove)
    return "", 202
