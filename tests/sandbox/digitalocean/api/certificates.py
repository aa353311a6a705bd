"""Certificates. They belong to the account, and `_pem` keeps the chain and the key for the boot lab."""

import re

from flask import Blueprint, request

from ...certificates import describe, self_signed
from ..cloud import new_uuid
from ..protocol import NO_CONTENT, Invalid, Refusal, body, find, page, public, require

routes = Blueprint("certificates", __name__)

IN_USE = "Make sure the certificate is not in use before deleting it"
SHAPE = {
    "name": re.compile(r"[a-zA-Z0-9.-]{1,255}"),
    "type": {"custom", "lets_encrypt"},
    "dns_names": [str],
    **dict.fromkeys(["private_key", "leaf_certificate", "certificate_chain"], str),
}


def _require_scope(cloud):
    if not cloud.settings.has_certificate_scopes:
        raise Refusal("You are not authorized to perform this operation", 403)


def _content(text):
    try:
        facts = describe(text)
    except ValueError as error:
        raise Invalid(f"invalid certificate: {error}") from None
    return {"not_after": facts["expires"], "sha1_fingerprint": facts["sha1"], "_pem": text}


def _zone_of(cloud, name):
    return next((zone for zone in cloud.domains if f".{name}".endswith(f".{zone}")), None)


def _rules(cloud):
    return [rule for balancer in cloud.load_balancers.values() for rule in balancer["forwarding_rules"]]


def check_use(cloud, balancer):
    """Refuse a load balancer whose certificate is missing or not ready."""
    for certificate_id in filter(None, (rule["certificate_id"] for rule in balancer["forwarding_rules"])):
        certificate = cloud.certificates.get(certificate_id)
        if not certificate or certificate["state"] != "verified":
            raise Refusal("certificate not found, or not yet verified")


def renew(cloud, certificate_id):
    """Do what DigitalOcean does before one from Let's Encrypt expires: the same name gets a new id."""
    old = cloud.certificates.pop(certificate_id)
    new = old | _content(self_signed(old["dns_names"])) | {"id": new_uuid()}
    cloud.certificates[new["id"]] = new
    for rule in _rules(cloud):
        if rule["certificate_id"] == certificate_id:
            rule["certificate_id"] = new["id"]


@routes.post("/certificates")
def create_certificate(cloud):
    _require_scope(cloud)
    fields = body(SHAPE, "name")
    if any(other["name"] == fields["name"] for other in cloud.certificates.values()):
        raise Refusal("a certificate with this name already exists")
    certificate = {"id": new_uuid(), "name": fields["name"], "created_at": cloud.timestamp()}
    if fields.get("type") == "lets_encrypt":
        names = require(fields, "dns_names")["dns_names"]
        if missing := [name for name in names if not _zone_of(cloud, name)]:
            raise Refusal(f"the domain of {missing[0]} is not managed by DigitalOcean")
        certificate.update(_content(self_signed(names)), type="lets_encrypt", dns_names=names, state="pending")
        outcome = "error" if cloud.settings.take("failing_certificates") else "verified"
        cloud.later(lambda: certificate.update(state=outcome))
    else:
        require(fields, "private_key", "leaf_certificate")
        text = "".join(fields.get(key, "") for key in ("leaf_certificate", "certificate_chain", "private_key"))
        certificate.update(_content(text), type="custom", dns_names=[""], state="verified")  # as in the description
    cloud.certificates[certificate["id"]] = certificate
    return {"certificate": public(certificate)}, 201


@routes.get("/certificates")
def list_certificates(cloud):
    _require_scope(cloud)
    found = [each for each in cloud.certificates.values() if request.args.get("name", each["name"]) == each["name"]]
    return page(cloud, "certificates", found)


@routes.get("/certificates/<certificate_id>")
def get_certificate(cloud, certificate_id):
    _require_scope(cloud)
    return {"certificate": public(find(cloud.certificates, certificate_id))}


@routes.delete("/certificates/<certificate_id>")
def delete_certificate(cloud, certificate_id):
    _require_scope(cloud)
    find(cloud.certificates, certificate_id)
    is_used = any(rule["certificate_id"] == certificate_id for rule in _rules(cloud))
    if is_used or cloud.settings.take("certificate_delete_refusals"):
        raise Refusal(IN_USE, 403)
    del cloud.certificates[certificate_id]
    return NO_CONTENT
