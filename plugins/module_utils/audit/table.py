"""The result of cluster_info as plain text: the clusters, what is left over, and the total cost."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeVar

from ..engine.progress import printable
from ..model.words import count, natural_order
from ..results.change_text import kind_name, listing_order, table
from ..results.types import AuditedCluster, AuditedResource, AuditReport, Cost, Leftover, LeftoverResource

R = TypeVar("R", bound=AuditedResource)

_HEADER = ("CLUSTER", "BUILT BY", "STATE", "SERVERS", "RESOURCES", "API", "COST A MONTH")


def lines(report: AuditReport) -> list[str]:
    """Return the lines of an audit, which follow the line that names the place.

    Text from the cloud never starts a line and has no control characters, so it cannot pass for one of our lines.
    """
    clusters, leftovers, unattributed = report["clusters"], report["leftovers"], report["unattributed"]
    gaps = [f"! This report is incomplete. {entry['reason']}" for entry in report["unreadable"]]
    if not (clusters or leftovers or unattributed or gaps):
        return ["No cluster was found, and nothing is left over."]

    text = ["", *gaps, *_cluster_table(clusters)]
    for leftover in sorted(leftovers, key=lambda leftover: natural_order(leftover["cluster"])):
        text += ["", *_leftover_lines(leftover)]
    if unattributed:
        text += ["", "Created by Kubernetes and now unused. Nothing shows which cluster they belong to:"]
        text += _resource_table(unattributed, with_ids=True)
    cost = report["leftover_cost"]
    total = f"Cost of all leftovers: {_cost(cost)}."
    if cost["monthly_cost"] is None:
        total = "The cost of the leftovers is unknown, because the cloud's API gives no price for them."
    nothing = "Nothing is left over among the resources that could be listed." if gaps else "Nothing is left over."
    text += ["", total if leftovers or unattributed else nothing]
    return [printable(line) for line in text]


def _cluster_table(clusters: Sequence[AuditedCluster]) -> list[str]:
    if not clusters:
        return ["No cluster was found."]
    in_order = sorted(clusters, key=lambda cluster: natural_order(cluster["name"]))
    return [f"Found {count(len(clusters), 'cluster')}:", *table([_HEADER, *map(_cluster_row, in_order)])]


def _cluster_row(cluster: AuditedCluster) -> tuple[str, ...]:
    api, resources = cluster["api"], _without_marks(cluster["resources"])
    return (
        cluster["name"],
        cluster["built_by"],
        ("alive" if cluster["alive"] else "dead") + (", protected" if cluster["protected"] else ""),
        str(sum(resource["kind"] == "server" for resource in resources)),
        str(len(resources)),
        f"{api['address'] or 'no address'} ({api['status']})" if api else "none",
        _cost(cluster, period=""),
    )


def _leftover_lines(leftover: Leftover) -> list[str]:
    """Return a dead cluster's resources, grouped by what deletes them, and the commands that do it."""
    by_heading = defaultdict(list)
    for resource in _without_marks(leftover["resources"]):
        by_heading[_heading(resource)].append(resource)

    text = [f"Left over from cluster {leftover['cluster']} ({_cost(leftover)})"]
    for (_position, heading), resources in sorted(by_heading.items()):
        has_command = resources[0]["removed_by_command"] or resources[0]["removed_by_purge"]
        text += [heading, *_resource_table(resources, with_ids=not has_command)]
    if not by_heading:
        text.append("Only tags of slipway.cloud are left.")
    text += [f"! {note}" for note in leftover["notes"]]
    if leftover["command"]:
        text += ["To run the teardown (add --check to see its plan first):", f"  {leftover['command']}"]
    if leftover["purge_command"]:
        text += ["To run the purge, which also deletes what someone may have kept on purpose:"]
        text += [f"  {leftover['purge_command']}"]
    return text


def _heading(resource: LeftoverResource) -> tuple[int, str]:
    """Return the position and the text of the heading under which the resource is listed."""
    if resource["removed_by_purge"]:
        return 1, "Only the purge below would delete:"
    if resource["removed_by_command"]:
        return 0, "The teardown below would delete:"
    reason = resource["kept_because"]
    return 2, f"Kept ({reason}):" if reason else "Kept:"


def _without_marks(resources: Iterable[R]) -> list[R]:
    """Return the resources without the marker tags, whose kind is "note"."""
    return [resource for resource in resources if resource["kind"] != "note"]


def _resource_table(resources: Iterable[AuditedResource], with_ids: bool) -> list[str]:
    """Return a table with the kind, name and price of each resource.

    Ids are for the resources that no command deletes, because those have to be found and deleted by hand.
    """
    rows = []
    for resource in sorted(resources, key=lambda resource: listing_order(resource["kind"], resource["name"])):
        name, price = resource["name"], resource["monthly_cost"]
        shown_id = f"id {resource['id']}" if with_ids and resource["id"] != name else ""
        rows.append((kind_name(resource["kind"]), name, shown_id, "" if price is None else f"{price:.2f} a month"))
    return table(rows)


def _cost(cost: Cost, period: str = " a month") -> str:
    parts = []
    if cost["currency"]:
        parts.append(f"{cost['monthly_cost']:.2f} {cost['currency']}{period}")
    if cost["unpriced"]:
        parts.append(f"{count(len(cost['unpriced']), 'resource')} without a published price")
    return ", and ".join(parts) or "nothing is billed"
