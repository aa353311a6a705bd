"""Checks that a plan fits the project's quotas."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from ..engine.plan import AnyChange
from ..engine.state import CloudState
from ..model.errors import CloudError, some
from ..model.marks import Part
from ..model.resources import (
    Certificate,
    DnsRecord,
    Firewall,
    LoadBalancer,
    MarkerTag,
    Quota,
    Resource,
    Router,
    Server,
    Size,
    Volume,
)

_EGRESS_RULES = 2  # a new firewall gets one for IPv4 and one for IPv6, and they count against the quota
_REMEDY = "Ask for a higher quota, delete unused resources, or make the cluster smaller"


def quota_errors(state: CloudState, changes: Sequence[AnyChange]) -> Iterator[CloudError]:
    """Yield an error for each quota that the changes would exceed. `state` is the state before the changes.

    Quotas are read only for a plan that needs more of something.
    """
    if not any(change.before is None or isinstance(change.after, Volume) for change in changes):
        return
    demand: Counter[str] = Counter()
    for change in changes:
        demand.update(_usage(state, change.after))
        demand.subtract(_usage(state, change.before))
    if _needs_service_marker(state, changes):
        demand.update(_usage(state, Firewall(name="")))
    if not any(amount > 0 for amount in demand.values()):
        return
    for quota in state.all(Quota):
        if demand[quota.name] <= 0:
            continue
        # Not every cloud says how many load balancers count against the limit.
        listed = len(state.all(LoadBalancer)) if quota.name == LoadBalancer.kind else 0
        left = max(quota.limit - max(quota.used, listed), 0)
        if demand[quota.name] > left:
            verb = "is" if left == 1 else "are"
            cause = f"the plan needs {demand[quota.name]} more, and {left} of {quota.limit} {verb} left"
            yield CloudError(f"Quota for {quota.name}", cause, _remedy(state, quota))


def _needs_service_marker(state: CloudState, changes: Sequence[AnyChange]) -> bool:
    if not state.capabilities.has_service_markers:
        return False
    new = (change.after for change in changes if change.before is None)
    clusters = {found.mark.cluster for found in new if isinstance(found, DnsRecord | Certificate) and found.mark}
    return any(not state.owned_by(MarkerTag, cluster, Part.SERVICES) for cluster in clusters)


def _remedy(state: CloudState, quota: Quota) -> str:
    if quota.name == Router.kind and (names := [router.name or router.id for router in state.all(Router)]):
        return f"Set slipway_network.router to a router that the project has ({some(names)}), or ask for a higher quota"
    return _REMEDY


def _usage(state: CloudState, resource: Resource | None) -> dict[str, int]:
    if resource is None:
        return {}
    usage = {resource.kind: 1}
    if isinstance(resource, Volume):
        usage["volume_gb"] = resource.size_gb
    if isinstance(resource, Firewall):
        usage["firewall_rule"] = len(resource.rules) + _EGRESS_RULES
    if isinstance(resource, Server):
        if size := next((size for size in state.all(Size) if size.name == resource.size), None):
            usage |= {"cores": size.cores, "ram_mb": size.ram_mb}
        if resource.launch and resource.launch.root_volume_gb:
            usage |= {Volume.kind: 1, "volume_gb": resource.launch.root_volume_gb}
    return usage
