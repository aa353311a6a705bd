"""How a task gets at a cluster's Kubernetes API. Without a kubeconfig, its kinds read as empty lists."""

from __future__ import annotations

from ..engine.adapter import Cloud
from ..kubernetes.adapters import ApiServers, Nodes, Permissions, Pods, Services
from ..kubernetes.client import KubernetesClient, NoAnswer
from ..kubernetes.kubeconfig import Kubeconfig
from ..model.errors import CloudError
from ..model.resources import Resource
from ..options.cluster_file import DEFAULT_WAIT_SECONDS
from .module_run import ModuleRun


def attach(run: ModuleRun, kubeconfig: Kubeconfig | None, drain_seconds: float = DEFAULT_WAIT_SECONDS) -> None:
    """Let the job's planners read and change Nodes and read Services. The kubeconfig is opened when they first do."""
    if kubeconfig:
        _add_adapters(run.cloud, _client(run, kubeconfig), drain_seconds)


def attach_if_reachable(run: ModuleRun, kubeconfig: Kubeconfig | None, *kinds: type[Resource], otherwise: str) -> bool:
    """For a task that only reads. Attach and read these kinds now; if the API server does not give them, warn.

    `otherwise` is the warning's last sentence. A kubeconfig that cannot be used at all is still an error.
    """
    return _attach_and_read(run, kubeconfig, kinds, CloudError, otherwise)


def attach_if_it_answers(run: ModuleRun, kubeconfig: Kubeconfig | None, *kinds: type[Resource], otherwise: str) -> bool:
    """The same for a task that deletes. Only an API server that does not answer is a warning; a refusal is an error."""
    return _attach_and_read(run, kubeconfig, kinds, NoAnswer, otherwise)


def _attach_and_read(
    run: ModuleRun,
    kubeconfig: Kubeconfig | None,
    kinds: tuple[type[Resource], ...],
    tolerated: type[CloudError],
    otherwise: str,
) -> bool:
    if not kubeconfig:
        return False
    without, client = run.cloud.adapters, _client(run, kubeconfig)
    client.open()
    _add_adapters(run.cloud, client, DEFAULT_WAIT_SECONDS)
    try:
        run.ask(lambda state: state.prefetch(*kinds))
    except tolerated as error:
        run.cloud.adapters = without
        run.warn(f"{error} {otherwise}")
        return False
    return True


def _client(run: ModuleRun, kubeconfig: Kubeconfig) -> KubernetesClient:
    return KubernetesClient(kubeconfig, run.params.get("kube_context"), run.cloud.runtime)


def _add_adapters(cloud: Cloud, client: KubernetesClient, drain_seconds: float) -> None:
    readers = (adapter(cloud.runtime, client) for adapter in (Pods, Permissions, Services, ApiServers))
    adapters = (Nodes(cloud.runtime, client, drain_seconds), *readers)
    cloud.adapters = {**cloud.adapters, **{adapter.kind: adapter for adapter in adapters}}
