"""Actions: the record of an asynchronous change, during which its resources take no other."""

from flask import Blueprint

from ..protocol import Refusal, find, page, url

routes = Blueprint("actions", __name__)


def require_idle(*droplets):
    if any(droplet["_busy"] for droplet in droplets):
        raise Refusal("Droplet already has a pending event.")


def start(cloud, kind, resource_type, resource, change=None, *, also_holds=(), outcome="completed"):
    """Begin an action on `resource`. After a transition, `change` is made and the resources are free again."""
    action = {
        "id": cloud.new_id(),
        "status": "in-progress",
        "type": kind,
        "started_at": cloud.timestamp(),
        "completed_at": None,
        "resource_id": resource["id"] if resource_type == "droplet" else None,
        "resource_type": resource_type,
        "region": resource["region"],
        "region_slug": resource["region"]["slug"],
    }
    cloud.actions[action["id"]] = resource["_actions"][action["id"]] = action
    held = [resource, *also_holds]
    for each in held:
        each["_busy"] = True

    def finish():
        action.update(status=outcome, completed_at=cloud.timestamp())
        for each in held:
            each["_busy"] = False
        if change and outcome == "completed":
            change()

    cloud.later(finish)
    return action


def link(action):
    return {"id": action["id"], "rel": action["type"], "href": url(f"actions/{action['id']}")}


def newest_first(cloud, actions):
    return page(cloud, "actions", reversed(actions.values()))


def _shown(cloud):
    return {} if cloud.settings.hides_actions else cloud.actions


@routes.get("/actions")
def list_actions(cloud):
    return newest_first(cloud, _shown(cloud))


@routes.get("/actions/<int:action_id>")
def get_action(cloud, action_id):
    return {"action": find(_shown(cloud), action_id)}
