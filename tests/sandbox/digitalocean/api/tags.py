"""Tags. Names that differ only in case are one tag, which keeps its first spelling."""

import re

from flask import Blueprint

from ..protocol import NO_CONTENT, Refusal, body, page, require, url

routes = Blueprint("tags", __name__)

NAME = re.compile(r"[a-zA-Z0-9_:-]{1,255}")
RESOURCES = {"resources": [{"resource_id": str, "resource_type": {"droplet", "image", "volume", "volume_snapshot"}}]}


def _ensure(cloud, name):
    return cloud.tags.setdefault(name.lower(), {"name": name, "droplets": {}, "volumes": {}})


def _exactly(cloud, name):
    tag = cloud.tags.get(name.lower())
    return tag if tag and tag["name"] == name else None


def _find(cloud, name):
    if tag := _exactly(cloud, name):
        return tag
    raise Refusal(status=404)


def require_existing(cloud, names):
    for name in names:
        if not _exactly(cloud, name):
            raise Refusal(f"tag {name} does not exist")


def tagged_droplets(cloud, name):
    tag = _exactly(cloud, name)
    return list(tag["droplets"].values()) if tag else []


def attach(cloud, kind, resource, names):
    for name in names:
        tag = _ensure(cloud, name)
        if resource["id"] not in tag[kind]:
            tag[kind][resource["id"]] = resource
            resource["tags"].append(tag["name"])


def detach(cloud, kind, resource, names):
    for name in list(names):
        if cloud.tags[name.lower()][kind].pop(resource["id"], None):
            resource["tags"].remove(name)


def _show(tag):
    resources = {"count": len(tag["droplets"]) + len(tag["volumes"])}
    for kind in ("images", "volume_snapshots", "databases", "volumes", "droplets"):
        resources[kind] = {"count": len(tag.get(kind, ()))}
        if tag.get(kind):
            latest = url(f"{kind}/{next(reversed(tag[kind]))}")
            resources["last_tagged_uri"] = resources[kind]["last_tagged_uri"] = latest
    return {"name": tag["name"], "resources": resources}


def _named_resources(cloud):
    found = []
    for entry in body(RESOURCES, "resources")["resources"]:
        require(entry, "resource_id", "resource_type")
        kind, key = entry["resource_type"] + "s", entry["resource_id"]
        collection = {"droplets": cloud.droplets, "volumes": cloud.volumes}.get(kind, {})
        resource = collection.get(int(key) if key.isdecimal() else key)
        if not resource:
            raise Refusal(status=404)
        found.append((kind, resource))
    return found


@routes.get("/tags")
def list_tags(cloud):
    return page(cloud, "tags", cloud.tags.values(), _show)


@routes.post("/tags")
def create_tag(cloud):
    return {"tag": _show(_ensure(cloud, body({"name": NAME}, "name")["name"]))}, 201


@routes.get("/tags/<name>")
def get_tag(cloud, name):
    return {"tag": _show(_find(cloud, name))}


@routes.delete("/tags/<name>")
def delete_tag(cloud, name):
    tag = _find(cloud, name)
    for resource in [*tag["droplets"].values(), *tag["volumes"].values()]:
        resource["tags"].remove(name)
    for firewall in cloud.firewalls.values():
        firewall["tags"] = [other for other in firewall["tags"] if other != name]
    del cloud.tags[name.lower()]
    return NO_CONTENT


@routes.post("/tags/<name>/resources")
def tag_resources(cloud, name):
    _find(cloud, name)
    for kind, resource in _named_resources(cloud):
        attach(cloud, kind, resource, [name])
    return NO_CONTENT


@routes.delete("/tags/<name>/resources")
def untag_resources(cloud, name):
    _find(cloud, name)
    for kind, resource in _named_resources(cloud):
        detach(cloud, kind, resource, [name])
    return NO_CONTENT
