"""The result of cluster_info as lines for people."""

from __future__ import annotations

from collections.abc import Sequence

from ..engine.progress import printable
from ..results.resource_results import Report


def lines(report: Report) -> list[str]:
    clusters, ccm_resources, nameless = report["clusters"], report["leftovers"], report["unattributed"]
    header = ("CLUSTER", "BUILT BY", "STATE", "SERVERS", "RESOURCES", "API", "A MONTH")
    found = _table([header, *map(_cluster_row, clusters)]) if clusters else ["No cluster was found."]
    for leftover in ccm_resources:
        found += ["", f"Left by {leftover['cluster']} - {_cost(leftover)}", *_resource_rows(leftover["resources"])]
        found += ["To remove it:", f"  {leftover['command']}"] if leftover["command"] else []
        if leftover["purge_command"]:
            found += ["To purge also what may have been kept on purpose:", f"  {leftover['purge_command']}"]
        found += leftover["notes"]
    if nameless:
        found += ["", "Made by Kubernetes and now unused, with no mark that names a cluster", *_resource_rows(nameless)]
    total = (
        f"Leftovers in all - {_cost(report['leftover_cost'])}"
        if ccm_resources or nameless
        else "Nothing was left over."
    )
    # A name from the cloud must not move the cursor, or start a line that looks like ours.
    return [printable(line) for line in (*found, "", total)]


def _cluster_row(cluster: Report) -> tuple[str, ...]:
    api, resources = cluster["api"], cluster["resources"]
    return (
        cluster["name"],
        cluster["built_by"],
        ("alive" if cluster["alive"] else "dead") + (", protected" if cluster["protected"] else ""),
        str(sum(item["kind"] == "server" for item in resources)),
        str(len(resources)),
        f"{api['address'] or 'no address'} ({api['status']})" if api else "-",
        _cost(cluster).replace(" a month", ""),
    )


def _resource_rows(resources: Sequence[Report]) -> list[str]:
    def row(item: Report) -> tuple[str, ...]:
        stays = (
            "" if item.get("removed_by_command", True) else " - ".join(filter(None, ("stays", item["kept_because"])))
        )
        stays = "only the purge removes it" if item.get("removed_by_purge") else stays
        price = "" if item["monthly_cost"] is None else f"{item['monthly_cost']:.2f}"
        return item["kind"], item["name"], "" if item["id"] == item["name"] else item["id"], price, stays

    # Notes only carry marks.
    shown = [item for item in resources if item["kind"] != "note"] or resources
    return [f"  {line}" for line in _table([row(item) for item in shown])]


def _cost(costed: Report) -> str:
    parts = [f"{costed['monthly_cost']:.2f} {costed['currency']} a month"] if costed["currency"] else []
    parts += [f"{len(costed['unpriced'])} unpriced"] if costed["unpriced"] else []
    return " and ".join(parts) or "nothing billed"


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [min(max(map(len, column)), 48) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
