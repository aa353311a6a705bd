"""How a task gets at a cluster's Kubernetes API. Without a kubeconfig, its kinds read as empty lists."""

from __future__ import annotations

from ..core.errors import CloudError
from ..core.model import Resource
from ..tasks.job import Job
from .adapters import Nodes, Services
from .client import Kubeconfig, KubernetesClient


def attach(job: Job, kubeconfig: Kubeconfig | None) -> None:
    """Let the job's planners read and change Nodes and read Services. Call it before they first do."""
    if kubeconfig:
        cloud = job.cloud
        client = KubernetesClient(kubeconfig, cloud.task)
        adapters = (Nodes(cloud.task, client), Services(cloud.task, client))
        cloud.adapters = {**cloud.adapters, **{adapter.kind: adapter for adapter in adapters}}


def attach_if_reachable(job: Job, kubeconfig: Kubeconfig | None, *kinds: type[Resource], otherwise: str) -> bool:
    """Attach and read these kinds now. If the API server does not give them, warn, and go on without it.

    `otherwise` is the warning's last sentence. A kubeconfig that cannot be used at all is still an error.
    """
    if not kubeconfig:
        return False
    without = job.cloud.adapters
    attach(job, kubeconfig)
    try:
        job.ask(lambda account: account.expect(*kinds))
    except CloudError as error:
        job.cloud.adapters = without
        job.warn(f"{error} {otherwise}")
        return False
    return True
