"""Compares etcd's members with the control-plane servers, before each step of a roll with slipway_kubernetes."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from ..installation.control_plane.examination import ExaminedServer
from ..model.errors import CloudError
from ..on_server.etcd.health import EtcdHealth, MemberHealth, label

_AGAIN = "Then run roll.yml again"


@dataclass(frozen=True)
class Progress:
    """The servers of the batch that need not be healthy members of etcd at this step."""

    joining: Collection[str] = ()  # by name
    leaving: Collection[str] = ()  # by id, because a successor can have the same name
    is_resumed: bool = False  # whether an earlier run has begun the batch


def etcd_member_of(server: ExaminedServer, etcd: EtcdHealth | None) -> MemberHealth | None:
    """Return the server's member. A server that has not begun to join may only have the address of an earlier one."""
    if etcd is None or (server["info"] and server["info"]["state"] == "none"):
        return None
    return next((member for member in etcd["members"] if member["address"] == server["private_ip"]), None)


def control_plane_problems(
    servers: Sequence[ExaminedServer], etcd: EtcdHealth | None, progress: Progress
) -> Iterator[CloudError]:
    """Yield each reason why the roll must not go on. `etcd` is None if it does not run on the control plane."""
    for server in servers:
        member = etcd_member_of(server, etcd)
        is_unfinished = not server["info"] or server["info"]["state"] in ("none", "unfinished_join")
        if server["id"] in progress.leaving:
            yield from _of_leaving(server, member, progress.is_resumed)
        elif not (server["name"] in progress.joining and is_unfinished):
            yield from _of_staying(server, member, has_etcd=etcd is not None)
    if etcd is None:
        return
    with_server = [etcd_member_of(server, etcd) for server in servers]
    for member in etcd["members"]:
        if member not in with_server:
            cause = "it belongs to none of the control-plane servers"
            remedy = "Run provision.yml, which removes the member of a lost server"
            if member["is_healthy"]:  # provision.yml never removes such a member
                remedy = f"It still runs. If you do not need it, remove it with etcdctl member remove {member['id']}"
            yield CloudError(f"etcd member {label(member)}", cause, f"{remedy}. {_AGAIN}")
    for alarm in etcd["alarms"]:
        remedy = f"Correct its cause, and clear it with etcdctl alarm disarm. {_AGAIN}"
        yield CloudError("etcd", f"it has raised the alarm {alarm}", remedy)


def _of_staying(server: ExaminedServer, member: MemberHealth | None, has_etcd: bool) -> Iterator[CloudError]:
    subject, state = f"Server {server['name']}", server["info"]["state"] if server["info"] else "unknown"
    if state == "left":
        remedy = "Finish the run that took it out. For a roll, set slipway_roll_control_plane and use the same file"
        yield CloudError(subject, "it has left the control plane, but it still exists", remedy)
    elif state in ("none", "unfinished_join"):
        remedy = "If a roll has created it, set slipway_roll_control_plane. Otherwise run provision.yml first"
        yield CloudError(subject, "it has not finished joining the control plane", remedy)
    elif member and not member["is_healthy"]:
        yield _unhealthy(server, member)
    elif server["problem"]:
        yield CloudError(subject, f"it {server['problem']}", _repair(server))
    elif has_etcd and member is None:
        yield CloudError(subject, "it is not a member of etcd", f"Delete the server, and run provision.yml. {_AGAIN}")


def _of_leaving(server: ExaminedServer, member: MemberHealth | None, is_resumed: bool) -> Iterator[CloudError]:
    if member is None:  # an earlier run has removed it, or the user's leave tasks have
        return
    if server["info"] is None and member["is_healthy"]:
        cause = f"it {server['problem']}, so its API server cannot be stopped"
        yield CloudError(f"Server {server['name']}", cause, f"Correct that. {_AGAIN}")
    elif not (member["is_healthy"] or is_resumed or (server["info"] and server["info"]["state"] == "left")):
        yield _unhealthy(server, member)


def _unhealthy(server: ExaminedServer, member: MemberHealth) -> CloudError:
    cause = f"its etcd member is not healthy ({member['problem']}), and a roll needs a healthy etcd"
    return CloudError(f"Server {server['name']}", cause, _repair(server))


def _repair(server: ExaminedServer) -> str:
    return f"Start or repair {server['name']}. If it is lost for good, delete it and run provision.yml. {_AGAIN}"
