"""Plans what one step of a roll does on the servers. The joins come from the planner of provision.yml."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..installation.control_plane.examination import ControlPlane, ExaminedServer
from ..installation.kubeadm.configuration import etcd_folder, has_own_etcd
from ..installation.kubeadm.existence import answers, refuse, unfinished_restore
from ..installation.kubeadm.plan import plan_installation
from ..installation.kubeadm.result import Host, as_result, read_cluster
from ..installation.reconfigure import certificates
from ..model.errors import CloudError
from ..on_server.etcd.health import EtcdHealth, label
from ..options.cluster_file import ClusterFile
from .check_control_plane import Progress, control_plane_problems, etcd_member_of

_FOR_JOINS = ("version", "steps", "has_joins", "stale_nodes", "has_old_tokens", "settings")


def plan_on_servers(
    listed: Mapping[str, Any], file: ClusterFile, found: ControlPlane, new_hosts: Mapping[str, Host], progress: Progress
) -> dict[str, Any]:
    """Return the result of kubernetes_roll_plan. `new_hosts` has the servers that are to join now, by id."""
    hosts = {server["id"]: Host(server["host"], server["info"]) for server in found["servers"]} | dict(new_hosts)
    cluster = read_cluster(listed, file, True, hosts)
    primary = _primary(found["servers"], progress)
    etcd = _etcd_seen_by(primary) if has_own_etcd(cluster.spec) else None
    refuse(unfinished_restore(cluster.name, [info for _member, info in answers(cluster)]))
    refuse(control_plane_problems(found["servers"], etcd, progress))

    # The planner leaves a server without a group as it is. The old servers need not match the file.
    new = {host.name for host in new_hosts.values()}
    members = tuple(member if member.host in new else replace(member, group=None) for member in cluster.members)
    installation = plan_installation(replace(cluster, members=members))
    refuse(_unfinished_work(found, installation.version))
    planned = as_result(installation, listed, file)

    staying = [server["name"] for server in found["servers"] if server["id"] not in progress.leaving]
    return {
        **{key: planned[key] for key in _FOR_JOINS},
        "primary": primary["host"],
        "hosts": {host: entry for host, entry in planned["hosts"].items() if host in new},
        "nodes": [entry["node"] for entry in planned["nodes"]],
        "pod_network": cluster.spec.pod_network,
        "etcd_folder": etcd_folder(cluster.spec),
        "etcd_members": staying if etcd else None,
        "leaving": list(_leaving(found["servers"], etcd, progress)) if etcd else [],
        "lines": _lines(etcd, installation.version, cluster.spec.version),
        "warnings": certificates.warnings(cluster),  # Ansible shows this key, and each text only once
    }


def _primary(servers: Sequence[ExaminedServer], progress: Progress) -> ExaminedServer:
    """Return a server that serves the cluster. One that leaves is used only until its successor has joined."""
    serving = [server for server in servers if not server["problem"]]
    return min(serving, key=lambda server: server["id"] in progress.leaving)


def _etcd_seen_by(server: ExaminedServer) -> EtcdHealth:
    if not (server["info"] and server["info"]["etcd"]):
        remedy = "Read etcd's log in /var/log/pods on that server, and correct the cause. Then run roll.yml again"
        raise CloudError(f"Server {server['name']}", "its etcd member does not answer", remedy)
    return server["info"]["etcd"]


def _unfinished_work(found: ControlPlane, version: str) -> Iterator[CloudError]:
    """Yield what another playbook must finish first. In an upgrade, a new node could be newer than an API server."""
    for server in found["servers"]:
        subject, info = f"Server {server['name']}", server["info"]
        if not info or info["state"] != "member":
            continue
        if info["versions"].get("api_server") not in (None, version) or info["upgrade"].get("finished") is False:
            yield CloudError(subject, "the cluster's upgrade has not finished on it", "Run upgrade.yml first")
        if info["needs_recovery"]:
            yield CloudError(subject, "a change of its configuration was interrupted", "Run provision.yml first")


def _leaving(servers: Sequence[ExaminedServer], etcd: EtcdHealth, progress: Progress) -> Iterator[dict[str, str]]:
    """Yield the servers to take out of etcd. One that does not answer, or runs nothing yet, has no host."""
    for server in servers:
        can_be_stopped = server["info"] is not None and server["info"]["state"] != "none"
        if server["id"] in progress.leaving and (can_be_stopped or etcd_member_of(server, etcd)):
            host = server["host"] if can_be_stopped else ""
            yield {"name": server["name"], "address": server["private_ip"], "host": host}


def _lines(etcd: EtcdHealth | None, version: str, wanted: str) -> list[str]:
    lines = [f"The cluster runs Kubernetes {version}."]
    if wanted != version:
        lines[0] += f" The cluster file has {wanted}, but a roll never upgrades. upgrade.yml does that."
    if etcd:
        listed = [label(member) + ("" if member["is_healthy"] else " (not healthy)") for member in etcd["members"]]
        lines.append(f"etcd has a quorum, and these members: {', '.join(listed)}.")
    return lines
