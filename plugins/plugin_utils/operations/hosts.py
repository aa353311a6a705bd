"""Finds the results of node_info in Ansible's variables."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils.installation.kubeadm.result import Host
from ...module_utils.model.errors import CloudError, some
from ..ansible_internals import plain_data
from ..limits import NODES_GROUP

# Each host's variables, and its result of node_info. The result has no key `state` if the host was not examined.
Examined = list[tuple[Mapping[str, Any], Any]]


def examined_in_play(task_vars: Mapping[str, Any]) -> Examined:
    """Return the nodes of this task's cluster. Each is a host of the play, and has registered its own result."""
    own_host, hostvars = task_vars["inventory_hostname"], task_vars["hostvars"]
    in_play, active = set(task_vars["ansible_play_hosts_all"]), set(task_vars["ansible_play_hosts"])
    nodes = {name: hostvars[name] for name in task_vars["groups"].get(NODES_GROUP, ())}
    nodes = {
        name: variables for name, variables in nodes.items() if variables.get("kubernetes_cluster_host") == own_host
    }
    if left_out := [name for name in nodes if name not in in_play]:
        cause = f"it leaves out {some(left_out)}, but the playbook has to examine the servers of the cluster"
        raise CloudError("--limit", cause, f"Use --limit {own_host},{NODES_GROUP}")
    return [
        (variables, plain_data(variables.get("kubernetes_node_info", {})) if name in active else {})
        for name, variables in nodes.items()
    ]


def examined_in_loop(results: Sequence[Any], hostvars: Mapping[str, Any]) -> Examined:
    """Return the hosts to which a loop has delegated node_info."""
    return [(hostvars[result[result["ansible_loop_var"]]], result) for result in results]


def by_server_id(examined: Examined) -> dict[str, Host]:
    return {
        variables["slipway_id"]: Host(variables["inventory_hostname"], result if "state" in result else None)
        for variables, result in examined
    }
