"""SSH keys, found by id or fingerprint."""

import base64
import hashlib

from flask import Blueprint

from ..protocol import NO_CONTENT, Refusal, body, page

routes = Blueprint("ssh_keys", __name__)

KEY_TYPES = {"ssh-rsa", "ssh-dss", "ssh-ed25519", "sk-ssh-ed25519@openssh.com", "sk-ecdsa-sha2-nistp256@openssh.com"}
KEY_TYPES |= {f"ecdsa-sha2-nistp{bits}" for bits in (256, 384, 521)}


def _fingerprint(public_key):
    refusal = Refusal("Key invalid, key should be of the format `type key [comment]`")
    try:
        kind, encoded = public_key.split()[:2]
        blob = base64.b64decode(encoded, validate=True)
    except ValueError:
        raise refusal from None
    if kind not in KEY_TYPES or not blob.startswith(len(kind).to_bytes(4) + kind.encode()):
        raise refusal
    return hashlib.md5(blob, usedforsecurity=False).digest().hex(":")


def look_up(cloud, identifier):
    return next((key for key in cloud.keys.values() if str(identifier) in (str(key["id"]), key["fingerprint"])), None)


def _find(cloud, identifier):
    if key := look_up(cloud, identifier):
        return key
    raise Refusal(status=404)


@routes.get("/account/keys")
def list_keys(cloud):
    return page(cloud, "ssh_keys", cloud.keys.values())


@routes.post("/account/keys")
def create_key(cloud):
    fields = body({"name": str, "public_key": str}, "name", "public_key")
    fingerprint = _fingerprint(fields["public_key"])
    if look_up(cloud, fingerprint):
        raise Refusal("SSH Key is already in use on your account")
    key = fields | {"id": cloud.new_id(), "fingerprint": fingerprint, "public_key": fields["public_key"].strip()}
    cloud.keys[key["id"]] = key
    return {"ssh_key": key}, 201


@routes.get("/account/keys/<identifier>")
def get_key(cloud, identifier):
    return {"ssh_key": _find(cloud, identifier)}


@routes.put("/account/keys/<identifier>")
def rename_key(cloud, identifier):
    key = _find(cloud, identifier)
    key.update(body({"name": str}))
    return {"ssh_key": key}


@routes.delete("/account/keys/<identifier>")
def delete_key(cloud, identifier):
    del cloud.keys[_find(cloud, identifier)["id"]]
    return NO_CONTENT
