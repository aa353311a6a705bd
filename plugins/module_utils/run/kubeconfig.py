"""Connects a module to a cluster's Kubernetes API. Without a kubeconfig, Nodes and Services read as empty lists."""

from __future__ import annotations

from typing import Any

from ..engine.adapter import Adapter
from ..kubernetes.adapters import ApiServers, Nodes, Permissions, Pods, Services
from ..kubernetes.client import KubernetesClient, NoAnswer
from ..kubernetes.kubeconfig import Kubeconfig
from ..model.errors import CloudError
from ..model.resources import Resource
from ..options.cluster_file import DEFAULT_WAIT_SECONDS
from .module_run import ModuleRun


def connect_kubernetes(
    run: ModuleRun, kubeconfig: Kubeconfig | None, drain_seconds: float = DEFAULT_WAIT_SECONDS
) -> None:
    """Let the run read and change Nodes, and read Services. The kubeconfig is opened when it is first needed."""
    if kubeconfig:
        run.add_adapters(_adapters(run, _client(run, kubeconfig), drain_seconds))


def connect_or_warn(run: ModuleRun, kubeconfig: Kubeconfig | None, *kinds: type[Resource], otherwise: str) -> bool:
    """Read these kinds from the API server now, and return whether that worked. This is for modules that only read.

    Any error of the API server becomes a warning, whose last sentence is `otherwise`. A kubeconfig that cannot be used
    at all is still an error.
    """
    return _connect_and_read(run, kubeconfig, kinds, CloudError, otherwise)


def connect_or_warn_if_no_answer(
    run: ModuleRun, kubeconfig: Kubeconfig | None, *kinds: type[Resource], otherwise: str
) -> bool:
    """Read these kinds from the API server now, and return whether that worked. This is for modules that delete.

    If the API server does not answer, that is a warning, whose last sentence is `otherwise`. A refusal is an error.
    """
    return _connect_and_read(run, kubeconfig, kinds, NoAnswer, otherwise)


def _connect_and_read(
    run: ModuleRun,
    kubeconfig: Kubeconfig | None,
    kinds: tuple[type[Resource], ...],
    tolerated: type[CloudError],
    otherwise: str,
) -> bool:
    if not kubeconfig:
        return False
    client = _client(run, kubeconfig)
    client.open()
    try:
        run.add_adapters(_adapters(run, client, DEFAULT_WAIT_SECONDS), read_now=kinds)
    except tolerated as error:
        run.warn(f"{error} {otherwise}")
        return False
    return True


def _client(run: ModuleRun, kubeconfig: Kubeconfig) -> KubernetesClient:
    return KubernetesClient(kubeconfig, run.params.get("kube_context"), run.cloud.runtime)


def _adapters(run: ModuleRun, client: KubernetesClient, drain_seconds: float) -> list[Adapter[Any]]:
    runtime = run.cloud.runtime
    readers = [adapter(runtime, client) for adapter in (Pods, Permissions, Services, ApiServers)]
    return [Nodes(runtime, client, drain_seconds), *readers]
