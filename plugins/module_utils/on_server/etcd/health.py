"""Reads etcd's members and their health, and decides whether a member may be added or removed."""

from __future__ import annotations

import base64
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypedDict
from urllib.parse import urlsplit

from .gateway import EtcdError, call

_ANY_KEY = {"key": base64.b64encode(b"health").decode()}


class MemberHealth(TypedDict):
    id: str  # in hex, as etcdctl shows it
    name: str  # empty until the member has started
    address: str
    is_learner: bool
    is_leader: bool
    is_healthy: bool
    problem: str  # why it is not healthy
    version: str
    database_bytes: int


class EtcdHealth(TypedDict):
    members: list[MemberHealth]
    has_quorum: bool
    alarms: list[str]


def read_health() -> EtcdHealth:
    """Ask this server's member for the list of members, and each member for its health. This needs no quorum."""
    listed = call("cluster/member/list").get("members", [])
    with ThreadPoolExecutor(max(len(listed), 1)) as threads:
        members = sorted(threads.map(_member_health, listed), key=label)
    has_quorum = any(member["is_healthy"] for member in members)
    alarms = call("maintenance/alarm", {"action": "GET"}).get("alarms", []) if has_quorum else []
    return {"members": members, "has_quorum": has_quorum, "alarms": sorted({alarm["alarm"] for alarm in alarms})}


def health_or_none() -> EtcdHealth | None:
    """Return etcd's health, or None if this server has no member that answers."""
    try:
        return read_health()
    except EtcdError:
        return None


def _member_health(listed: Mapping[str, Any]) -> MemberHealth:
    address = urlsplit(listed["peerURLs"][0]).hostname or ""
    status: dict[str, Any] = {}
    try:
        answer = call("maintenance/status", address=address)
        if answer["header"]["member_id"] != listed["ID"]:
            raise EtcdError("another member answers at its address")
        status = answer
        if listed.get("isLearner"):
            raise EtcdError("it has not finished joining")
        call("kv/range", _ANY_KEY, address)  # a member answers this only with the agreement of a quorum
        problem = ""
    except EtcdError as error:
        problem = str(error)
    return {
        "id": f"{int(listed['ID']):x}",
        "name": listed.get("name", ""),
        "address": address,
        "is_learner": bool(listed.get("isLearner")),
        "is_leader": status.get("leader") == listed["ID"],
        "is_healthy": not problem,
        "problem": problem,
        "version": status.get("version", ""),
        "database_bytes": int(status.get("dbSize", 0)),
    }


def label(member: MemberHealth) -> str:
    return member["name"] or member["address"]


def health_problem(health: EtcdHealth, names: Collection[str] | None = None, without: Collection[str] = ()) -> str:
    """Return why etcd is not healthy with exactly these members, or "". The ids in `without` are ignored."""
    members = [member for member in health["members"] if member["id"] not in without]
    causes = [f"the member {label(m)} is not healthy ({m['problem']})" for m in members if not m["is_healthy"]]
    if not health["has_quorum"]:
        causes.insert(0, "etcd has no quorum")
    causes += [f"etcd has raised the alarm {alarm}" for alarm in health["alarms"]]
    if names is not None and sorted(names) != (found := sorted(map(label, members))):
        causes.append(f"etcd's members are {', '.join(found)}, and not {', '.join(sorted(names))}")
    return ", and ".join(causes)


def removal_problem(health: EtcdHealth, member: MemberHealth) -> str:
    """Return why the member must not be removed now, or "".

    A healthy member leaves only if all others are healthy. Removing any other member cannot cost the quorum.
    """
    if not any(other is not member and not other["is_learner"] for other in health["members"]):
        return "it is etcd's only voting member"
    if member["is_healthy"]:
        return health_problem(health, without=[member["id"]])
    return "" if health["has_quorum"] else "etcd has no quorum"
