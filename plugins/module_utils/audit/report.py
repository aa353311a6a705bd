"""The work of cluster_info."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from ..cluster import discovery
from ..engine.plan import Plan
from ..engine.state import CloudState
from ..model.errors import CloudError
from ..model.resources import FloatingIP, Resource, Volume
from ..options.connection import Connection
from ..options.modules.cleanup import TeardownOptions
from ..options.sections import read_options
from ..resources.cluster_protection import is_protected
from ..results import cluster_results
from ..results.resource_results import Report
from ..safety import protected
from ..safety.request import Request
from ..teardown.decision_tags import KEEP, has_decision_tag
from ..teardown.plan import plan_teardown
from . import clusters, commands, prices
from .clusters import ClusterResources


def audit_report(state: CloudState, only: str, connection: Connection) -> Report:
    clusters.read_everything(state)
    found = [clusters.cluster_resources(state, cluster) for cluster in ([only] if only else discovery.clusters(state))]
    found = [cluster_resources for cluster_resources in found if cluster_resources.resources]
    dead = [cluster_resources for cluster_resources in found if not cluster_resources.sign_of_life]
    nameless = [] if only else clusters.unattributed(state, found)
    idle = {
        clusters.key(item): item for item in (*(resource for held in dead for resource in held.resources), *nameless)
    }
    return {
        "clusters": [_cluster(state, cluster_resources) for cluster_resources in found],
        "leftovers": [_leftover(state, cluster_resources, connection) for cluster_resources in dead],
        "unattributed": [_resource(state, resource, "kubernetes") for resource in nameless],
        "leftover_cost": _cost(state, list(idle.values())),
    }


def _cluster(state: CloudState, cluster_resources: ClusterResources) -> Report:
    return {
        "name": cluster_resources.cluster,
        "built_by": "slipway" if cluster_resources.marked else "kops" if cluster_resources.by_kops else "other",
        "alive": bool(cluster_resources.sign_of_life),
        "sign_of_life": cluster_resources.sign_of_life or None,
        "protected": is_protected(state, cluster_resources.cluster),
        "api": _api(state, cluster_resources.cluster),
        "etcd": cluster_results.etcd(state, cluster_resources.cluster),
        "resources": _resources(state, cluster_resources),
        **_cost(state, cluster_resources.resources),
    }


def _api(state: CloudState, cluster: str) -> Report | None:
    try:
        return cluster_results.api_ingress(state, cluster)
    except CloudError as error:  # one cluster's doubled marks must not hide the others
        unknown = dict.fromkeys(("address", "private_address", "port", "dns_name", "load_balancer"))
        return {**unknown, "status": "error", "addresses": [], "problem": str(error)}


def _leftover(state: CloudState, cluster_resources: ClusterResources, connection: Connection) -> Report:
    """What the commands remove is what teardown's own planner would."""
    cluster = cluster_resources.cluster
    plain, thorough = (_teardown_plan(state, cluster, with_disks) for with_disks in (False, True))
    to_delete = {clusters.key(change.resource): change.resource for change in plain.deletions.values()}
    reasons = {clusters.key(kept.resource): kept.reason for kept in plain.kept}
    # A person may have kept these on purpose, which the cloud does not show, so they get a command of their own.
    disks = [
        change.resource for change in thorough.deletions.values() if clusters.key(change.resource) not in to_delete
    ]
    loose = [ip for ip in cluster_resources.by_kubernetes if isinstance(ip, FloatingIP) and not ip.target_id]
    loose = [ip for ip in loose if clusters.key(ip) not in to_delete and not has_decision_tag(state, cluster, ip, KEEP)]
    steps = [commands.teardown(connection, cluster, with_disks=bool(disks))] if to_delete or disks else []
    steps += [commands.release(connection, ip.address) for ip in loose]
    further = {clusters.key(resource): resource for resource in (*disks, *loose)}

    notes = [str(error) for error in (*plain.errors, *plain.blockers)]
    notes += _losses("The teardown", to_delete.values()) + _losses("The purge also", further.values())
    if not cluster_resources.marked and not cluster_resources.by_kops:
        notes.append("Only resources that Kubernetes created name this cluster. Make sure that its servers are gone.")
    if cluster_resources.by_kops:
        notes.append(f"Use kops to remove what kops created. To see its plan: {commands.kops_delete(cluster)}")
    if steps and commands.needs_credentials(connection):
        notes.append(f"Put this run's slipway_credentials in {commands.CREDENTIALS_FILE} first.")
    resources = _resources(state, cluster_resources)
    for entry in resources:
        key = entry["kind"], entry["id"]
        entry |= {"removed_by_command": key in to_delete, "removed_by_purge": key in further}
        entry["kept_because"] = reasons.get(key)
    return {
        "cluster": cluster,
        "resources": resources,
        **_cost(state, cluster_resources.resources),
        "command": commands.teardown(connection, cluster, with_disks=False) if to_delete else None,
        "purge_command": " && ".join(steps) if further else None,
        "notes": notes,
    }


def _teardown_plan(state: CloudState, cluster: str, with_disks: bool) -> Plan:
    """One that is refused removes nothing."""
    try:
        options = read_options(TeardownOptions, {"cluster": cluster, "delete_data_volumes": with_disks})
        plan = plan_teardown(state, options)
        plan.errors += protected.errors(state, plan.changes, Request(cluster, is_removal=True))
        plan.raise_errors()
    except CloudError as error:
        return Plan(errors=[error])
    return plan


def _losses(subject: str, to_delete: Collection[Resource]) -> list[str]:
    notes = []
    if sizes := [volume.size_gb for volume in to_delete if isinstance(volume, Volume)]:
        notes.append(f"{subject} deletes {len(sizes)} disk(s) of {sum(sizes)} GB in all, with the data.")
    if addresses := [ip.address for ip in to_delete if isinstance(ip, FloatingIP)]:
        notes.append(f"{subject} releases {', '.join(sorted(addresses))}, which cannot be recovered.")
    return notes


def _resources(state: CloudState, cluster_resources: ClusterResources) -> list[Report]:
    makers = {
        "slipway": cluster_resources.marked,
        "kops": cluster_resources.by_kops,
        "kubernetes": cluster_resources.by_kubernetes,
    }
    listed = [*makers.items(), (None, cluster_resources.attached)]
    return [_resource(state, resource, maker) for maker, resources in listed for resource in resources]


def _resource(state: CloudState, resource: Resource, maker: str | None) -> Report:
    price = prices.monthly(state, resource)
    return {
        "kind": resource.kind,
        "name": resource.name,
        "id": resource.id,
        "status": str(resource.status),
        "zone": resource.zone or None,
        "made_by": maker,
        "monthly_cost": None if price is None else round(price, 2),
    }


def _cost(state: CloudState, resources: Sequence[Resource]) -> Report:
    billed = [(resource, prices.monthly(state, resource)) for resource in resources if prices.is_billed(resource)]
    known = [price for _resource, price in billed if price is not None]
    return {
        "monthly_cost": round(sum(known), 2) if known or not billed else None,
        "currency": prices.currency(state) if known else None,
        "unpriced": [
            {"kind": resource.kind, "name": resource.name, "id": resource.id}
            for resource, price in billed
            if price is None
        ],
    }
