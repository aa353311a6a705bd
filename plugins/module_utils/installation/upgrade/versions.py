"""Compares the cluster file's version of Kubernetes with the versions that the servers run."""

from __future__ import annotations

from collections.abc import Iterator

from ...model.errors import CloudError
from ..kubeadm.existence import answers, names
from ..kubeadm.model import Cluster, Member
from ..version_numbers import version_numbers

KEY = "slipway_kubernetes.version"


def versions_of(member: Member) -> set[str]:
    """Return the versions of a node's kubelet and API server, and the one to which its last upgrade leads."""
    if not member.info or member.state != "member":
        return set()
    found = [member.info.get("versions", {}).get(name) for name in ("kubelet", "running_kubelet", "api_server")]
    return set(filter(None, [*found, member.info["upgrade"].get("version") if is_half_upgraded(member) else None]))


def is_half_upgraded(member: Member) -> bool:
    return member.info is not None and member.info.get("upgrade", {}).get("finished") is False


def span(cluster: Cluster, configured: str) -> tuple[str, str]:
    """Return the lowest and the highest version in the cluster. `configured` is the one in kubeadm's ConfigMap."""
    found = sorted({configured}.union(*map(versions_of, cluster.members)), key=version_numbers)
    return found[0], found[-1]


def version_problem(cluster: Cluster, configured: str) -> CloudError | None:
    """Return why the cluster cannot be upgraded to the file's version."""
    wanted, (lowest, highest) = cluster.spec.version, span(cluster, configured)
    if version_numbers(wanted) < version_numbers(highest):
        state = "runs" if lowest == highest else "is partly upgraded to"
        cause = f"it is {wanted}, but cluster {cluster.name} {state} {highest}, and Kubernetes cannot be downgraded"
        return CloudError(KEY, cause, f"Set it to {highest} or to a later version")
    next_minor = version_numbers(lowest)[1] + 1
    if version_numbers(wanted)[1] > next_minor:
        cause = f"it is {wanted}, but cluster {cluster.name} runs {lowest}, and an upgrade cannot skip a minor version"
        step = highest if lowest != highest else f"the newest release of 1.{next_minor}"
        return CloudError(KEY, cause, f"Set it to {step} first, and run upgrade.yml once for each minor version")
    return None


def version_warnings(cluster: Cluster, configured: str) -> Iterator[str]:
    """Yield what a playbook that never upgrades has to say about the version."""
    wanted, (lowest, highest) = cluster.spec.version, span(cluster, configured)
    new_servers = f"new servers get {configured}"
    behind = [m for m, _info in answers(cluster) if is_half_upgraded(m) or versions_of(m) - {highest}]
    if behind:
        first = "" if wanted == highest else f"set {KEY} to {highest}, and "
        yield (
            f"The upgrade of cluster {cluster.name} to {highest} is not finished on {names(behind)}. "
            f"To finish it, {first}run upgrade.yml. Until then, {new_servers}."
        )
    elif problem := version_problem(cluster, configured):
        yield f"{problem} This playbook changes no version, and {new_servers}."
    elif wanted != lowest:
        yield (
            f"{KEY} is {wanted}, but cluster {cluster.name} runs {lowest}. To upgrade it, run upgrade.yml. "
            f"This playbook never upgrades, and {new_servers}."
        )
