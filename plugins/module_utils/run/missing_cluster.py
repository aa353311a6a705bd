"""Tells the user when a cluster's name matches nothing, since "nothing changed" alone looks like success."""

from __future__ import annotations

from ..cluster import discovery
from ..cluster.discovery import MARKED_KINDS, cluster_servers
from ..engine.state import CloudState
from ..model.errors import CloudError, some
from .module_run import ModuleRun

_MOST_LISTED = 30


def warn_if_no_cluster(run: ModuleRun, cluster: str, kubernetes_name: str | None = None) -> list[str]:
    """Warn if no cluster has this name. Return the warning in a list, for a plan or a report, or an empty list."""
    if run.ask(lambda state: cluster_servers(state, cluster, kubernetes_name)):
        return []
    existing = _clusters(run) or []
    if cluster in existing or kubernetes_name in existing:
        return []
    limit = ", among the resources that could be listed" if run.ask(lambda state: state.unreadable) else ""
    warning = f"There is no cluster {cluster!r} on {run.place}{limit}. {other_clusters(run)}."
    run.warn(warning)
    return [warning]


def other_clusters(run: ModuleRun) -> str:
    """Return a sentence that names the clusters that do exist, without its full stop."""
    clusters = _clusters(run)
    if clusters is None:
        return "The credentials cannot list the clusters that are there"
    if not clusters:
        return "There is no other cluster there either. Check the region and the credentials"
    return f"The clusters there are: {some(clusters, _MOST_LISTED)}"


def _clusters(run: ModuleRun) -> list[str] | None:
    """Return the names of all clusters, or None if they cannot be listed."""

    def every_cluster(state: CloudState) -> list[str]:
        state.prefetch(*MARKED_KINDS)
        return discovery.clusters(state)

    try:
        return run.ask(every_cluster)
    except CloudError:  # credentials that are enough for the module's own work may not read every list
        return None
