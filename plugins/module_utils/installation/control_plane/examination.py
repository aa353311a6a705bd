"""Joins what node_info has found on the control-plane servers, and chooses one that serves the cluster."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from ...model.errors import CloudError
from ...on_server.etcd.health import EtcdHealth
from ..kubeadm.model import ServerInfo

RESTORE = (
    "Start or repair the control-plane servers that still exist, and run the playbook again. "
    "If most of them are lost for good, restore the cluster from a backup with restore.yml"
)


class ExaminedServer(TypedDict):
    host: str  # its name in the inventory
    name: str
    id: str
    status: str
    private_ip: str
    info: ServerInfo | None  # None if it is stopped or did not answer
    problem: str  # why it does not serve the cluster


class ControlPlane(TypedDict):
    """The variable `kubernetes_access_result`."""

    cluster: str
    recorded: bool
    servers: list[ExaminedServer]
    serving: list[str]  # the hosts whose API server answers and whose etcd has a quorum
    primary: str | None  # the first of them
    etcd: EtcdHealth | None
    problem: str  # a whole message, if no server serves the cluster
    api_problem: str  # a whole message, if the control node has tried to reach the API and failed


def examined(cluster: str, recorded: bool, results: Sequence[tuple[Mapping[str, Any], Any]]) -> ControlPlane:
    """`results` has each server's inventory variables, and its result of node_info."""
    servers = [_server(variables, result) for variables, result in results]
    serving = [server["host"] for server in servers if not server["problem"]]
    views = [server["info"]["etcd"] for server in servers if server["info"] and server["info"]["etcd"]]
    etcd = max(views, key=lambda view: view["has_quorum"], default=None)
    return {
        "cluster": cluster,
        "recorded": recorded,
        "servers": servers,
        "serving": serving,
        "primary": next(iter(serving), None),
        "etcd": etcd,
        "problem": "" if serving else str(_not_served(cluster, recorded, servers, etcd)),
        "api_problem": "",
    }


def _server(variables: Mapping[str, Any], result: Any) -> ExaminedServer:
    info: ServerInfo | None = result if "state" in result else None
    if result.get("skipped"):
        problem = f"is {variables['slipway_status']}"
    elif info is None:
        said = str(result.get("msg", "")).strip().rpartition("\n")[2]
        problem = f"could not be examined over SSH ({said.rstrip('.')})"
    elif info["other_installer"]:
        problem = f"was set up by {info['other_installer']['name']}"
    elif info["state"] != "member":
        problem = "has left the control plane" if info["state"] == "left" else "has not joined the cluster"
    elif info["etcd"] and not info["etcd"]["has_quorum"]:
        problem = "runs, but its etcd member has no quorum"
    elif not info["cluster"]:
        problem = f"runs, but its API server does not answer ({(info['api_error'] or 'it has none').rstrip('.')})"
    else:
        problem = ""
    return {
        "host": variables["inventory_hostname"],
        "name": variables["slipway_name"],
        "id": variables["slipway_id"],
        "status": variables["slipway_status"],
        "private_ip": variables.get("slipway_private_ip", ""),
        "info": info,
        "problem": problem,
    }


def _not_served(cluster: str, recorded: bool, servers: Sequence[ExaminedServer], etcd: EtcdHealth | None) -> CloudError:
    subject = f"Cluster {cluster}"
    if not recorded:
        cause = "the cloud has no record that Kubernetes is installed on it"
        return CloudError(subject, cause, "Run provision.yml, which installs and records it")
    if not servers:
        return CloudError(subject, "it has no control-plane server", "To restore it from a backup, run restore.yml")
    states = ". ".join(f"{server['name']} {server['problem']}" for server in servers)
    if any(server["info"] and server["info"]["needs_recovery"] for server in servers):
        remedy = "To repair that, run provision.yml with a file that neither adds nor removes servers"
        return CloudError(subject, f"certificates have expired, or a change was interrupted. {states}", remedy)
    if etcd and not etcd["has_quorum"]:
        return CloudError(subject, f"etcd has no quorum of its {len(etcd['members'])} members. {states}", RESTORE)
    if not any(server["info"] or server["status"] != "active" for server in servers):
        remedy = "Check slipway_ssh, and that this machine's address is in its allowed_cidrs"
        return CloudError(subject, f"no control-plane server answers. {states}", remedy)
    return CloudError(subject, f"no control-plane server serves it. {states}", RESTORE)
