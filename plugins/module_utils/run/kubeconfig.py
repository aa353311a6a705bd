"""How a task gets at a cluster's Kubernetes API. Without a kubeconfig, its kinds read as empty lists."""

from __future__ import annotations

from ..engine.adapter import Cloud
from ..kubernetes.adapters import ApiServers, Nodes, Permissions, Pods, Services
from ..kubernetes.client import KubernetesClient, NoAnswer
from ..kubernetes.kubeconfig import Kubeconfig
from ..model.errors import CloudError
from ..model.resources import Resource
from ..options.cluster_file import DEFAULT_PATIENCE
from .module_run import Job


def attach(job: Job, kubeconfig: Kubeconfig | None, drain_seconds: float = DEFAULT_PATIENCE) -> None:
    """Let the job's planners read and change Nodes and read Services. The kubeconfig is opened when they first do."""
    if kubeconfig:
        _add_adapters(job.cloud, _client(job, kubeconfig), drain_seconds)


def attach_if_reachable(job: Job, kubeconfig: Kubeconfig | None, *kinds: type[Resource], otherwise: str) -> bool:
    """For a task that only reads. Attach and read these kinds now; if the API server does not give them, warn.

    `otherwise` is the warning's last sentence. A kubeconfig that cannot be used at all is still an error.
    """
    return _attach_and_read(job, kubeconfig, kinds, CloudError, otherwise)


def attach_if_it_answers(job: Job, kubeconfig: Kubeconfig | None, *kinds: type[Resource], otherwise: str) -> bool:
    """The same for a task that deletes. Only an API server that does not answer is a warning; a refusal is an error."""
    return _attach_and_read(job, kubeconfig, kinds, NoAnswer, otherwise)


def _attach_and_read(
    job: Job,
    kubeconfig: Kubeconfig | None,
    kinds: tuple[type[Resource], ...],
    tolerated: type[CloudError],
    otherwise: str,
) -> bool:
    if not kubeconfig:
        return False
    without, client = job.cloud.adapters, _client(job, kubeconfig)
    client.open()
    _add_adapters(job.cloud, client, DEFAULT_PATIENCE)
    try:
        job.ask(lambda account: account.expect(*kinds))
    except tolerated as error:
        job.cloud.adapters = without
        job.warn(f"{error} {otherwise}")
        return False
    return True


def _client(job: Job, kubeconfig: Kubeconfig) -> KubernetesClient:
    return KubernetesClient(kubeconfig, job.params.get("kube_context"), job.cloud.task)


def _add_adapters(cloud: Cloud, client: KubernetesClient, drain_seconds: float) -> None:
    readers = (adapter(cloud.task, client) for adapter in (Pods, Permissions, Services, ApiServers))
    adapters = (Nodes(cloud.task, client, drain_seconds), *readers)
    cloud.adapters = {**cloud.adapters, **{adapter.kind: adapter for adapter in adapters}}
