"""IAM API: SSH keys and quotas."""

import base64
import hashlib

from flask import request

from .. import errors, inputs
from ..lookup import NO_CONTENT, api, find, page, rows, where
from ..state import ORGANIZATION, cloud, dates, wire

routes = api("iam", "/iam/v1alpha1")


def public_key(value):
    """The key without its comment, and its fingerprint."""
    kind, encoded, *_comment = inputs.convert(value, str).split()
    blob = base64.b64decode(encoded, validate=True)
    if not blob.startswith(len(kind).to_bytes(4, "big") + kind.encode()):
        raise ValueError("invalid SSH public key")
    digest = hashlib.md5(blob, usedforsecurity=False).digest().hex(":")
    bits = (len(blob) - 22) // 8 * 64 if kind == "ssh-rsa" else 256
    return {"public_key": f"{kind} {encoded}", "fingerprint": f"{bits} MD5:{digest} ({kind})"}


@routes.post("/ssh-keys")
def create_key():
    project, fields = inputs.project(), inputs.read({"name": inputs.NAME, "public_key": public_key})
    fields |= fields["public_key"]
    held = (key["public_key"] for key in cloud.tables["ssh_key"].values() if key["_project"] == project)
    if cloud.settings.refuse_duplicate_ssh_keys and fields["public_key"] in held:
        raise errors.typed(409, "already_exists", "resource already exists", resource="ssh_key")
    cloud.check_quota("ssh_key")
    owner = {"organization_id": ORGANIZATION, "project_id": project}
    return wire(cloud.add("ssh_key", None, project, **fields, **dates(), **owner, disabled=False))


@routes.get("/ssh-keys")
def list_keys():
    return page("ssh_keys", where(rows("ssh_key"), disabled=lambda key: key["disabled"]))


@routes.get("/ssh-keys/<key_id>")
def get_key(key_id):
    return wire(find("ssh_key", key_id))


@routes.patch("/ssh-keys/<key_id>")
def update_key(key_id):
    return wire(inputs.update(find("ssh_key", key_id), inputs.given({"name": inputs.NAME, "disabled": bool})))


@routes.delete("/ssh-keys/<key_id>")
def delete_key(key_id):
    cloud.remove("ssh_key", find("ssh_key", key_id))
    return NO_CONTENT


@routes.get("/quota")
def list_quota():
    """The form is that of the SDK's types. The names are the simulator's own."""
    if request.args.get("organization_id") != ORGANIZATION:
        raise errors.denied("read", "quota")

    def view(name):
        limit = cloud.settings.quotas.get(name)
        amount = {"unlimited": True} if limit is None else {"limit": limit}
        words = {"name": name, "pretty_name": name.replace("_", " ").title(), "unit": "", "description": ""}
        return {**words, "locality_type": "global", "limits": [{"global": True, **amount}]}

    return page("quota", sorted({"server", *cloud.settings.quotas}), view)
