"""Load Balancer API: certificates. `_pem` keeps the chain and the key for the boot lab."""

from flask import g, request

from ...certificates import describe, self_signed
from .. import errors, inputs
from ..inputs import NAME, optional
from ..lookup import NO_CONTENT, api, find, named, page
from ..state import cloud, dates, wire
from . import lb as balancers

routes = api("lb_certificates", "/lb/v1/zones/<zone>")

NOT_YET = dict.fromkeys(("not_valid_before", "not_valid_after"), "0001-01-01T00:00:00Z")
LETS_ENCRYPT = {"common_name": NAME, "subject_alternative_name": optional([str], [])}


def view(certificate):
    """As recorded, only the replies to a creation and to a write of a frontend list the balancer's instances."""
    instances = request.method == "POST" or (request.method == "PUT" and "/frontends/" in request.path)
    return wire(certificate, lb=balancers.view(certificate["_lb"], instances))


def validity(facts):
    return {"not_valid_before": facts["starts"], "not_valid_after": facts["expires"]}


def resolves_to(lb, name):
    """Whether one of the account's DNS records, or a name under the cloud's own domain, leads to the load balancer."""
    addresses = {ip["ip_address"] for ip in lb["_ips"]}
    return (addresses and name.endswith(".scw.cloud")) or any(
        f"{record['name']}.{zone['id']}".lstrip(".") == name and record["data"] in addresses
        for zone in cloud.tables["dns_zone"].values()
        for record in zone["_records"]
    )


def requested(lb, sent):
    fields = inputs.read(LETS_ENCRYPT, sent)
    names = [fields["common_name"], *fields["subject_alternative_name"]]
    if wrong := [name for name in names if not resolves_to(lb, name)]:
        raise errors.invalid("dns_name", f"{wrong[0]} does not resolve to the load balancer")
    for frontend in lb["_frontend"].values():
        if frontend["inbound_port"] == 80 and frontend["_backend"]["forward_protocol"] == "tcp":
            raise errors.plain(400, "port 80 must not have a frontend with a TCP backend")
    return {**fields, **NOT_YET, "type": "letsencrypt", "status": "pending", "_pem": self_signed(names)}


def uploaded(sent):
    text = inputs.read({"certificate_chain": str}, sent)["certificate_chain"]
    try:
        facts = describe(text)
    except ValueError as error:
        raise errors.invalid("certificate_chain", str(error)) from None
    others = [name for name in facts["names"] if name != facts["common_name"]]
    names = {"common_name": facts["common_name"], "subject_alternative_name": others}
    return {**names, **validity(facts), "type": "custom", "status": "ready", "_pem": text}


def finish(certificate):
    if cloud.settings.failing_certificates > 0:
        cloud.settings.failing_certificates -= 1
        certificate.update(status="error", status_details="the challenge failed")
    else:
        facts = describe(certificate["_pem"])
        certificate.update(validity(facts), status="ready", fingerprint=facts["sha1"])


@routes.post("/lbs/<lb_id>/certificates")
def create_certificate(lb_id):
    lb = balancers.require_ready(find("lb", lb_id))
    sent = inputs.read({"name": NAME, "letsencrypt": optional(dict), "custom_certificate": optional(dict)})
    if bool(sent["letsencrypt"]) == bool(sent["custom_certificate"]):
        raise errors.invalid("type", "exactly one of letsencrypt and custom_certificate is required")
    fields = requested(lb, sent["letsencrypt"]) if sent["letsencrypt"] else uploaded(sent["custom_certificate"])
    fields |= {"name": sent["name"], "fingerprint": "", "status_details": None, **dates()}
    certificate = cloud.add("certificate", g.place, lb["_project"], **fields, _lb=lb)
    lb["_certificate"][certificate["id"]] = certificate
    if sent["letsencrypt"]:
        cloud.later(lambda: finish(certificate))
    return view(certificate)


@routes.get("/lbs/<lb_id>/certificates")
def list_certificates(lb_id):
    return page("certificates", named(find("lb", lb_id)["_certificate"].values()), view)


@routes.get("/certificates/<certificate_id>")
def get_certificate(certificate_id):
    return view(find("certificate", certificate_id))


@routes.put("/certificates/<certificate_id>")
def rename_certificate(certificate_id):
    return view(inputs.update(find("certificate", certificate_id), inputs.read({"name": NAME})))


@routes.delete("/certificates/<certificate_id>")
def delete_certificate(certificate_id):
    certificate = find("certificate", certificate_id)
    lb = balancers.require_ready(certificate["_lb"])
    if any(certificate_id in frontend["certificate_ids"] for frontend in lb["_frontend"].values()):
        raise errors.in_use("the certificate is used by a frontend")
    del lb["_certificate"][certificate_id]
    cloud.remove("certificate", certificate)
    return NO_CONTENT
