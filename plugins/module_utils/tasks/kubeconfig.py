"""How a task gets at a cluster's Kubernetes API. Without a kubeconfig, its kinds read as empty lists."""

from __future__ import annotations

from ..core.cloud import Cloud
from ..core.errors import CloudError
from ..core.model import Resource
from ..inputs.cluster_file import DEFAULT_PATIENCE
from ..kubernetes.adapters import ApiServers, Nodes, Pods, Services
from ..kubernetes.client import Kubeconfig, KubernetesClient
from .job import Job


def attach(job: Job, kubeconfig: Kubeconfig | None, drain_seconds: float = DEFAULT_PATIENCE) -> None:
    """Let the job's planners read and change Nodes and read Services. The kubeconfig is opened when they first do."""
    if kubeconfig:
        _add_adapters(job.cloud, KubernetesClient(kubeconfig, job.cloud.task), drain_seconds)


def attach_if_reachable(job: Job, kubeconfig: Kubeconfig | None, *kinds: type[Resource], otherwise: str) -> bool:
    """Attach and read these kinds now. If the API server does not give them, warn, and go on without it.

    `otherwise` is the warning's last sentence. A kubeconfig that cannot be used at all is still an error.
    """
    if not kubeconfig:
        return False
    without, client = job.cloud.adapters, KubernetesClient(kubeconfig, job.cloud.task)
    client.open()
    _add_adapters(job.cloud, client, DEFAULT_PATIENCE)
    try:
        job.ask(lambda account: account.expect(*kinds))
    except CloudError as error:
        job.cloud.adapters = without
        job.warn(f"{error} {otherwise}")
        return False
    return True


def _add_adapters(cloud: Cloud, client: KubernetesClient, drain_seconds: float) -> None:
    readers = (adapter(cloud.task, client) for adapter in (Pods, Services, ApiServers))
    adapters = (Nodes(cloud.task, client, drain_seconds), *readers)
    cloud.adapters = {**cloud.adapters, **{adapter.kind: adapter for adapter in adapters}}
