"""Projects. The account has a default one and one other; resources move between them."""

import re

from flask import Blueprint

from ..protocol import body, find, page, url

routes = Blueprint("projects", __name__)

CREATED = "2025-01-15T10:00:00Z"
URN = re.compile(r"do:(dbaas|domain|droplet|floatingip|loadbalancer|space|volume|kubernetes|vpc):.*")
# A URN's kind, its collection, and the key under which a resource holds its project.
KINDS = [
    ("droplet", "droplets", "_project"),
    ("volume", "volumes", "_project"),
    ("loadbalancer", "load_balancers", "project_id"),
    ("floatingip", "reserved_ips", "project_id"),
    ("domain", "domains", "_project"),
]


def _resolve(cloud, project_id):
    if project_id == "default":
        return cloud.default_project
    find(cloud.projects, project_id)
    return project_id


def _show(cloud, project_id):
    return {
        "id": project_id,
        "owner_uuid": cloud.uuid,
        "owner_id": 1,
        "name": cloud.projects[project_id],
        "description": "",
        "purpose": "Other",
        "environment": "Development",
        "is_default": project_id == cloud.default_project,
        "created_at": CREATED,
        "updated_at": CREATED,
    }


def _resources(cloud):
    return {
        f"do:{kind}:{identifier}": (resource, key, f"{collection}/{identifier}")
        for kind, collection, key in KINDS
        for identifier, resource in getattr(cloud, collection).items()
    }


def _entry(urn, resource, path, status):
    assigned_at = resource.get("_assigned_at") or resource.get("created_at", CREATED)
    return {"urn": urn, "assigned_at": assigned_at, "links": {"self": url(path)}, "status": status}


@routes.get("/projects")
def list_projects(cloud):
    return page(cloud, "projects", cloud.projects, lambda project_id: _show(cloud, project_id))


@routes.get("/projects/<project_id>")
def get_project(cloud, project_id):
    return {"project": _show(cloud, _resolve(cloud, project_id))}


@routes.get("/projects/<project_id>/resources")
def list_resources(cloud, project_id):
    project_id = _resolve(cloud, project_id)
    held = [(urn, each, path) for urn, (each, key, path) in _resources(cloud).items() if each[key] == project_id]
    return page(cloud, "resources", held, lambda item: _entry(*item, "ok"))


@routes.post("/projects/<project_id>/resources")
def assign_resources(cloud, project_id):
    project_id, resources, entries = _resolve(cloud, project_id), _resources(cloud), []
    for urn in body({"resources": [URN]}, "resources")["resources"]:
        if urn not in resources:
            entries.append({"urn": urn, "status": "not_found"})
            continue
        resource, key, path = resources[urn]
        moves = resource[key] != project_id
        if moves:
            resource.update({key: project_id, "_assigned_at": cloud.timestamp()})
        entries.append(_entry(urn, resource, path, "assigned" if moves else "already_assigned"))
    return {"resources": entries}
