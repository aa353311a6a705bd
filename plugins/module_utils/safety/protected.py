"""What a protected cluster refuses: teardown and its parts, deleting groups, and shrinking the control plane. Pure."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..core.account import Account
from ..core.errors import CloudError, some
from ..core.model import Server
from ..core.plan import AnyChange
from ..planners import roster
from ..planners.protection import is_protected
from . import dangers
from .request import Request

REMEDY = "If you mean that, first run provision.yml with slipway_protected: false"


def refusals(account: Account, changes: Sequence[AnyChange], request: Request) -> Iterator[CloudError]:
    forbidden = list(_forbidden(account, changes, request))
    if not forbidden or not request.cluster:
        return
    # Only a provision carries out what the file says. For any other run, the file can add protection but not lift it.
    is_lifted = request.protected is False and not (request.is_removal or request.is_roll)
    if request.protected or (not is_lifted and is_protected(account, request.cluster)):
        for what in forbidden:
            yield refusal(request.cluster, what)


def refusal(cluster: str, what: str) -> CloudError:
    return CloudError(f"Cluster {cluster!r}", f"it is protected, and this run would {what}", REMEDY)


def _forbidden(account: Account, changes: Sequence[AnyChange], request: Request) -> Iterator[str]:
    want = request.groups
    if request.is_removal and changes:
        yield "remove it or a part of it"
    if want is None or request.is_roll:
        return
    deleted = [one.mark for one in dangers.deleted_resources(changes) if isinstance(one, Server) and one.mark]
    staying = {group.name for group in want.groups} if want.state == "present" else set()
    if (want.prune or want.state == "absent") and (groups := {mark.group for mark in deleted} - staying):
        yield f"delete the group {some(sorted(groups))}"
    if not any(isinstance(change.before, Server) for change in changes):
        return
    before, after = (
        len(roster.control_plane(roster.members(state, request.cluster))) for state in (account, account.after(changes))
    )
    if after < before:
        yield f"shrink its control plane from {before} to {after}"
