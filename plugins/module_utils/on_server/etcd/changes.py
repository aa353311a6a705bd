"""Waits for etcd's health, moves its leadership, and removes its members. It runs on a server whose member stays."""

from __future__ import annotations

import time
from collections.abc import Collection

from ..kubeadm.programs import ServerError
from ..waiting import attempts
from .gateway import EtcdError, call
from .health import EtcdHealth, MemberHealth, health_problem, label, read_health, removal_problem

_CHANGE_SECONDS = 15
_REMEDY = "Repair the control plane, and run the playbook again."


def wait_until_healthy(names: Collection[str] | None, timeout: float) -> EtcdHealth:
    """Wait until every member votes and is healthy. With `names`, etcd must have exactly these members."""
    for _attempt in attempts(time.monotonic() + timeout):
        try:
            health = read_health()
            problem = health_problem(health, names)
        except EtcdError as error:
            problem = f"this server's member does not answer ({error})"
        if not problem:
            return health
    raise ServerError(f"etcd is not ready after {timeout:g} seconds, because {problem}. {_REMEDY}")


def move_leadership_from(member: MemberHealth, health: EtcdHealth) -> bool:
    """Let another healthy member lead if this one does, and return whether it did. This server's is preferred."""
    others = [other["id"] for other in health["members"] if other["is_healthy"] and other["id"] != member["id"]]
    if not (member["is_leader"] and others):
        return False
    own_id = _own_id()
    target = {"targetID": str(int(own_id if own_id in others else others[0], 16))}
    call("maintenance/transfer-leadership", target, member["address"], _CHANGE_SECONDS)  # only the leader accepts it
    return True


def hand_over(which: str, timeout: float, check_mode: bool = False) -> bool:
    """Make sure that this member does not lead, unless it is the only healthy one. Return whether that is a change."""
    for _attempt in attempts(time.monotonic() + timeout):
        try:
            health = read_health()
            member = _find(health, which)
            if member and check_mode:
                return member["is_leader"] and sum(other["is_healthy"] for other in health["members"]) > 1
            return member is not None and move_leadership_from(member, health)
        except EtcdError as error:
            problem = str(error)
    raise ServerError(f"The member {which} could not hand over etcd's leadership ({problem}). {_REMEDY}")


def remove(which: str, only_if_dead: bool, timeout: float, check_mode: bool = False) -> bool:
    """Remove the member with this id, name or address, and return whether etcd had it.

    etcd refuses a removal during an election, and for some seconds after a member has connected. So this tries again.
    """
    was_member = False
    for _attempt in attempts(time.monotonic() + timeout):
        try:
            health = read_health()
            member = _find(health, which)
            if member is None:
                if health["has_quorum"]:  # otherwise the list may be out of date
                    return was_member
                raise EtcdError("etcd has no quorum")
            was_member, which = True, member["id"]
            if member["id"] == _own_id():
                raise ServerError(f"The etcd member {label(member)} runs here. Run this task on a server that stays.")
            if only_if_dead and member["is_healthy"]:
                raise ServerError(f"The etcd member {label(member)} is healthy, so it is not removed as a lost one.")
            problem = removal_problem(health, member)
            if not problem:
                if not check_mode:
                    move_leadership_from(member, health)
                    call("cluster/member/remove", {"ID": str(int(member["id"], 16))}, timeout=_CHANGE_SECONDS)
                return True
            problem = f"{label(member)} cannot leave etcd, because {problem}"
        except EtcdError as error:
            problem = f"The member {which} could not be removed from etcd ({error})"
    raise ServerError(f"{problem}. {_REMEDY}")


def _find(health: EtcdHealth, which: str) -> MemberHealth | None:
    found = [member for member in health["members"] if which in (member["id"], member["name"], member["address"])]
    if len(found) > 1:
        raise ServerError(f"Several etcd members match {which}. Give one id: {', '.join(m['id'] for m in found)}.")
    return found[0] if found else None


def _own_id() -> str:
    return f"{int(call('maintenance/status')['header']['member_id']):x}"
