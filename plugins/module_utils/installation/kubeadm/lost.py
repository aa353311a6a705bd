"""Finds the etcd members and the Nodes whose servers no longer exist.

Someone may have joined other machines by hand. So only the names of the servers of the cluster's groups count.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from ...model import names
from ...on_server.etcd.health import MemberHealth
from .model import Cluster


def lost_etcd_members(cluster: Cluster, members: Iterable[MemberHealth]) -> list[MemberHealth]:
    """Return the members to remove. A new server may have a lost one's name and address.

    A server that did not answer still exists, so its member is never among them.
    """
    in_use = [server for server in cluster.members if server.is_control_plane and server.state != "none"]
    taken = {value for server in in_use for value in (server.name, server.private_ip) if value}
    return [
        member
        for member in members
        if not member["is_healthy"] and taken.isdisjoint((member["name"], member["address"]))
        if not member["name"] or _is_own_name(cluster, member["name"])  # it has no name if it never started
    ]


def lost_nodes(cluster: Cluster, uids: dict[str, str]) -> dict[str, str]:
    """Return the uid of each Node whose name no server has, and no server will get."""
    servers = {server.name for server in cluster.members}
    return {name: uid for name, uid in sorted(uids.items()) if name not in servers and _is_own_name(cluster, name)}


def is_server_name(cluster: Cluster, name: str) -> bool:
    """Return whether the name has the form that the cluster's servers get, in any present or earlier group."""
    return bool(re.fullmatch(rf"{re.escape(names.stem(cluster.name))}-.+-[0-9]+", name))


def _is_own_name(cluster: Cluster, name: str) -> bool:
    if name in cluster.other_servers:
        return False
    own = {names.member(cluster.name, group, names.member_index(name)) for group in cluster.group_names}
    return name in own or any(server.name == name for server in cluster.members)
