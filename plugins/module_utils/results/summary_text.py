"""The end of a run as plain text: what was changed, and what the user has now."""

from __future__ import annotations

from collections.abc import Sequence

from ..engine.progress import printable
from ..model.words import count, natural_order
from ..resources.cluster_protection import PROTECTION_ADDED, PROTECTION_REMOVED
from . import change_text
from .mismatch_text import mismatch
from .plan_text import NO_CLUSTER, ONLY_MARKS
from .types import (
    ApiEndpoint,
    FileLoadBalancer,
    FloatingIPInfo,
    GroupInfo,
    MemberInfo,
    NatGatewayInfo,
    PlanEntry,
    ResourceEntry,
)


def cluster_summary(
    place: str,
    done: Sequence[PlanEntry],
    api: ApiEndpoint,
    groups: Sequence[GroupInfo],
    unmatched: Sequence[GroupInfo] = (),
    load_balancers: Sequence[FileLoadBalancer] = (),
    floating_ips: Sequence[FloatingIPInfo] = (),
    gateway: NatGatewayInfo | None = None,
) -> list[str]:
    """Return the lines that end a provision or a roll. A run that changed nothing only gives the addresses."""
    url = api_url(api) or "an address that is not known yet"
    all_groups, remaining = [*groups, *unmatched], mismatch(groups, unmatched)
    addresses = [*_load_balancers(load_balancers), *map(_floating_ip_line, floating_ips)]
    if gateway and gateway["address"]:
        addresses.append(f"NAT gateway {gateway['name']}: {gateway['address']}")
    if not done:
        servers = count(sum(len(group["members"]) for group in all_groups), "server")
        result = f"this run changed nothing, but {remaining}. The cluster" if remaining else "nothing to change. It"
        first = f"{place}: {result} has {servers}, and its API address is {url}"
        return [printable(line) for line in (first, *addresses)]

    lines = [place]
    for group in all_groups:
        lines += ["", _group_heading(group), *_member_table(group["members"])]
    lines += ["", f"API address: {url}{_other_addresses(api)}", *addresses]
    lines += ["", f"Done: {_totals(done)}.", *_protection(done)]
    if remaining:
        lines.append(f"The cluster does not match the file yet: {remaining}.")
    return [printable(line) for line in lines]


def teardown_summary(
    place: str,
    cluster: str,
    done: Sequence[PlanEntry],
    kept: Sequence[ResourceEntry],
    *,
    planned: Sequence[PlanEntry] = (),
    is_missing: bool = False,
    has_failed: bool = False,
) -> list[str]:
    """Return the lines that end a teardown: what was kept and why, the totals, and whether anything is left.

    The plan was shown before the teardown began. So a change is listed only if it was not planned, or after a failure.
    """
    changed_rows, kept_rows = change_text.change_rows(done), change_text.kept_rows(kept)
    if has_failed:
        rows = changed_rows + kept_rows
        totals = change_text.totals(rows, is_done=True)
        advice = "Correct the error above, and run the teardown again."
        lines = [place, *change_text.sections(rows, is_done=True), "", f"Not finished: {totals}. {advice}"]
    elif done or kept_rows:
        shown = {(entry["action"], entry["kind"], entry["id"]) for entry in planned}
        unplanned = [row for row in changed_rows if (row.action, row.kind, row.id) not in shown]
        lines = [place]
        if unplanned:
            lines += ["", "The teardown also made changes that were not in its plan."]
        lines += change_text.sections(unplanned + kept_rows, is_done=True)
        lines += ["", f"Done: {_totals(done, kept) if done else 'nothing to change'}."]
        if kept_rows:
            lines.append(f"The teardown of cluster {cluster} has left {change_text.amounts_by_kind(kept_rows)}.")
        else:
            lines.append(f"Cluster {cluster} no longer exists.")
    else:
        lines = [f"{place}: {NO_CLUSTER if is_missing else 'nothing to change.'}"]
    return [printable(line) for line in lines]


def api_url(api: ApiEndpoint) -> str | None:
    """Return the URL of the Kubernetes API, or None if its address is not known yet."""
    host = api["dns_name"] or api["address"]
    if not host:
        return None
    return f"https://[{host}]:{api['port']}" if ":" in host else f"https://{host}:{api['port']}"


def _totals(done: Sequence[PlanEntry], kept: Sequence[ResourceEntry] = ()) -> str:
    rows = change_text.change_rows(done)
    if not rows:
        return f"no resource changed, but the run updated {ONLY_MARKS}"
    return change_text.totals(rows + change_text.kept_rows(kept), is_done=True)


def _protection(done: Sequence[PlanEntry]) -> list[str]:
    reasons = {entry["reason"] for entry in done}
    if PROTECTION_ADDED in reasons:
        return ["The cluster is now protected."]
    return ["The cluster is no longer protected."] if PROTECTION_REMOVED in reasons else []


def _other_addresses(api: ApiEndpoint) -> str:
    """Return, in brackets, the addresses that the URL does not show."""
    others = []
    if api["dns_name"] and api["address"]:
        others.append(f"IP address {api['address']}")
    if api["private_address"] and api["private_address"] != api["address"]:
        others.append(f"private IP address {api['private_address']}")
    return f" ({', '.join(others)})" if others else ""


def _load_balancers(balancers: Sequence[FileLoadBalancer]) -> list[str]:
    """Return the address of each load balancer, and the DNS records that the user must create."""
    lines = []
    for balancer in balancers:
        name, address, dns_name = balancer["name"], balancer["address"], balancer["dns_name"]
        where = address or "its address is not known yet"
        ports = f"{'port' if len(balancer['ports']) == 1 else 'ports'} {', '.join(map(str, balancer['ports']))}"
        lines.append(f"Load balancer {name}: {f'{dns_name} ({where})' if dns_name else where}, {ports}")
        if dns_name and address and not balancer["dns_zone"]:
            lines.append("  It has no dns_zone, so create this DNS record yourself if it does not exist yet:")
            lines.append(f"  {dns_name}.  {'AAAA' if ':' in address else 'A'}  {address}")
    return lines


def _floating_ip_line(ip: FloatingIPInfo) -> str:
    if ip["server"]:
        where = f"on {ip['server']}"
    else:
        where = "attached outside the cluster" if ip["attached_to"] else "not attached"
    subject = f"Floating IP {ip['name']}" if ip["name"] else "Floating IP"
    return f"{subject}: {ip['address'] or 'not known yet'} ({where})"


def _group_heading(group: GroupInfo) -> str:
    members, target = group["members"], group["target_size"]
    size = count(target, "server") if len(members) == target else f"{len(members)} of {count(target, 'server')}"
    return f"Group {group['name']} ({group['role'].replace('_', ' ')}) has {size}{':' if members else '.'}"


def _member_table(members: Sequence[MemberInfo]) -> list[str]:
    rows = [
        (
            member["name"],
            f"private {member['private_ip']}" if member["private_ip"] else "",
            f"public {member['public_ip']}" if member["public_ip"] else "",
            f"zone {member['zone']}" if member["zone"] else "",
            "" if member["up_to_date"] else "out of date",
        )
        for member in sorted(members, key=lambda member: natural_order(member["name"]))
    ]
    return change_text.table(rows)
