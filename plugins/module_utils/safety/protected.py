"""What a protected cluster refuses: teardown and its parts, deleting groups, and shrinking the control plane. Pure."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..cluster import api, membership
from ..engine.plan import Action, AnyChange
from ..engine.state import CloudState
from ..model.errors import CloudError, some
from ..model.resources import Server, Volume
from ..model.words import count
from ..resources.cluster_protection import is_protected
from . import dangers
from .request import Request

REMEDY = "If you mean that, first run provision.yml with slipway_protected: false"


def errors(state: CloudState, changes: Sequence[AnyChange], request: Request) -> Iterator[CloudError]:
    yield from _for_kubernetes_name(state, changes, request)
    forbidden = list(_forbidden(state, changes, request))
    if not forbidden or not request.cluster:
        return
    # Only a provision carries out what the file says. For any other run, the file can add protection but not lift it.
    is_lifted = request.protected is False and not (request.is_removal or request.is_roll)
    if not is_lifted and is_protected(state, request.cluster):
        for what in forbidden:
            yield CloudError(f"Cluster {request.cluster!r}", f"it is protected, and this run would {what}", REMEDY)
    elif request.protected:
        remedy = "If you mean that, set it to false or remove it"
        for what in forbidden:
            yield CloudError(request.key("protected"), f"it is true, and this run would {what}", remedy)


def _for_kubernetes_name(state: CloudState, changes: Sequence[AnyChange], request: Request) -> Iterator[CloudError]:
    """Only a name ties a PersistentVolume's disk to a cluster, and a copied file may still have the original's name."""
    name = request.kubernetes_name
    if not name or name == request.cluster:
        return
    disks = [
        deletion
        for deletion in dangers.deletions(changes)
        if isinstance(deletion.resource, Volume) and not deletion.resource.mark
    ]
    if disks and is_protected(state, name):
        cause = f"cluster {name!r} is protected, and this run would {some(disks)}, which may belong to that cluster"
        remedy = f"Correct the name, or leave out {request.key('delete_data_volumes')}"
        yield CloudError(request.key("kubernetes_name"), cause, remedy)


def _deletes_api_balancer(changes: Sequence[AnyChange], cluster: str) -> bool:
    """Replacing one that has failed is a repair."""
    actions = {change.action for change in changes if change.resource.mark == api.api_mark(cluster)}
    return Action.DELETE in actions and Action.CREATE not in actions


def _forbidden(state: CloudState, changes: Sequence[AnyChange], request: Request) -> Iterator[str]:
    want = request.groups
    if request.is_removal and changes:
        yield "remove the cluster or a part of it"
    elif _deletes_api_balancer(changes, request.cluster):
        yield "delete the API's load balancer"
    if want is None or request.is_roll:
        return
    deleted = [
        server.mark for server in dangers.deleted_resources(changes) if isinstance(server, Server) and server.mark
    ]
    staying = {group.name for group in want.groups} if want.state == "present" else set()
    if (want.prune or want.state == "absent") and (groups := {mark.group for mark in deleted} - staying):
        yield f"delete the {'group' if len(groups) == 1 else 'groups'} {some(sorted(groups))}"
    if not any(isinstance(change.before, Server) for change in changes):
        return
    before, after = (
        membership.control_plane(membership.members(moment, request.cluster))
        for moment in (state, state.after(changes))
    )
    # New servers in another group, or with other numbers, are blank. They do not make up for the members that go.
    slots = {member.slot for member in after}
    if len(after) < len(before):
        yield f"shrink its control plane from {len(before)} to {count(len(after), 'server')}"
    elif lost := [member.server.name for member in before if member.server.has_run and member.slot not in slots]:
        yield f"take {some(lost)} out of its control plane"
