"""The work of cluster_info."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from ..cluster import discovery
from ..engine.plan import Plan
from ..engine.state import Account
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
from ..teardown.decision_tags import KEEP, is_noted
from ..teardown.plan import plan_teardown
from . import clusters, commands, prices
from .clusters import Holding


def audit_report(account: Account, only: str, connection: Connection) -> Report:
    clusters.read_everything(account)
    found = [clusters.holding(account, cluster) for cluster in ([only] if only else discovery.clusters(account))]
    found = [holding for holding in found if holding.resources]
    dead = [holding for holding in found if not holding.sign_of_life]
    nameless = [] if only else clusters.unattributed(account, found)
    idle = {clusters.key(one): one for one in (*(one for held in dead for one in held.resources), *nameless)}
    return {
        "clusters": [_cluster(account, holding) for holding in found],
        "leftovers": [_leftover(account, holding, connection) for holding in dead],
        "unattributed": [_resource(account, one, "kubernetes") for one in nameless],
        "leftover_cost": _cost(account, list(idle.values())),
    }


def _cluster(account: Account, holding: Holding) -> Report:
    return {
        "name": holding.cluster,
        "built_by": "slipway" if holding.marked else "kops" if holding.by_kops else "other",
        "alive": bool(holding.sign_of_life),
        "sign_of_life": holding.sign_of_life or None,
        "protected": is_protected(account, holding.cluster),
        "api": _api(account, holding.cluster),
        "etcd": cluster_results.etcd(account, holding.cluster),
        "resources": _resources(account, holding),
        **_cost(account, holding.resources),
    }


def _api(account: Account, cluster: str) -> Report | None:
    try:
        return cluster_results.api_ingress(account, cluster)
    except CloudError as error:  # one cluster's doubled marks must not hide the others
        unknown = dict.fromkeys(("address", "private_address", "port", "dns_name", "load_balancer"))
        return {**unknown, "status": "error", "addresses": [], "problem": str(error)}


def _leftover(account: Account, holding: Holding, connection: Connection) -> Report:
    """What the commands remove is what teardown's own planner would."""
    cluster = holding.cluster
    plain, thorough = (_teardown_plan(account, cluster, with_disks) for with_disks in (False, True))
    doomed = {clusters.key(change.resource): change.resource for change in plain.deletions.values()}
    reasons = {clusters.key(one.resource): one.reason for one in plain.kept}
    # A person may have kept these on purpose, which the cloud does not show, so they get a command of their own.
    disks = [one.resource for one in thorough.deletions.values() if clusters.key(one.resource) not in doomed]
    loose = [one for one in holding.by_kubernetes if isinstance(one, FloatingIP) and not one.target_id]
    loose = [ip for ip in loose if clusters.key(ip) not in doomed and not is_noted(account, cluster, ip, KEEP)]
    steps = [commands.teardown(connection, cluster, with_disks=bool(disks))] if doomed or disks else []
    steps += [commands.release(connection, ip.address) for ip in loose]
    further = {clusters.key(one): one for one in (*disks, *loose)}

    notes = [str(error) for error in (*plain.refusals, *plain.obstacles)]
    notes += _losses("The teardown", doomed.values()) + _losses("The purge also", further.values())
    if not holding.marked and not holding.by_kops:
        notes.append("Only a controller's marks name this cluster. Make sure that its servers are gone.")
    if holding.by_kops:
        notes.append(f"What kops made is for kops to remove. To see its plan: {commands.kops_delete(cluster)}")
    if steps and commands.needs_credentials(connection):
        notes.append(f"Put this run's slipway_credentials in {commands.CREDENTIALS_FILE} first.")
    resources = _resources(account, holding)
    for entry in resources:
        key = entry["kind"], entry["id"]
        entry |= {"removed_by_command": key in doomed, "removed_by_purge": key in further}
        entry["kept_because"] = reasons.get(key)
    return {
        "cluster": cluster,
        "resources": resources,
        **_cost(account, holding.resources),
        "command": commands.teardown(connection, cluster, with_disks=False) if doomed else None,
        "purge_command": " && ".join(steps) if further else None,
        "notes": notes,
    }


def _teardown_plan(account: Account, cluster: str, with_disks: bool) -> Plan:
    """One that is refused removes nothing."""
    try:
        options = read_options(TeardownOptions, {"cluster": cluster, "delete_data_volumes": with_disks})
        plan = plan_teardown(account, options)
        plan.refusals += protected.refusals(account, plan.changes, Request(cluster, is_removal=True))
        plan.raise_refusals()
    except CloudError as error:
        return Plan(refusals=[error])
    return plan


def _losses(subject: str, doomed: Collection[Resource]) -> list[str]:
    notes = []
    if sizes := [one.size_gb for one in doomed if isinstance(one, Volume)]:
        notes.append(f"{subject} deletes {len(sizes)} disk(s) of {sum(sizes)} GB in all, with the data.")
    if addresses := [one.address for one in doomed if isinstance(one, FloatingIP)]:
        notes.append(f"{subject} releases {', '.join(sorted(addresses))}, which cannot be had back.")
    return notes


def _resources(account: Account, holding: Holding) -> list[Report]:
    makers = {"slipway": holding.marked, "kops": holding.by_kops, "kubernetes": holding.by_kubernetes}
    listed = [*makers.items(), (None, holding.attached)]
    return [_resource(account, one, maker) for maker, resources in listed for one in resources]


def _resource(account: Account, resource: Resource, maker: str | None) -> Report:
    price = prices.monthly(account, resource)
    return {
        "kind": resource.kind,
        "name": resource.name,
        "id": resource.id,
        "status": str(resource.status),
        "zone": resource.zone or None,
        "made_by": maker,
        "monthly_cost": None if price is None else round(price, 2),
    }


def _cost(account: Account, resources: Sequence[Resource]) -> Report:
    billed = [(one, prices.monthly(account, one)) for one in resources if prices.is_billed(one)]
    known = [price for _one, price in billed if price is not None]
    return {
        "monthly_cost": round(sum(known), 2) if known or not billed else None,
        "currency": prices.currency(account) if known else None,
        "unpriced": [{"kind": one.kind, "name": one.name, "id": one.id} for one, price in billed if price is None],
    }
