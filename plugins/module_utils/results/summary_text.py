"""The end of a run as plain text: what was changed, and what the user has now."""

from __future__ import annotations

from collections.abc import Sequence

from ..engine.progress import printable
from ..model.words import count, natural_order
from . import change_text
from .plan_text import ONLY_MARKS
from .types import ApiEndpoint, GroupInfo, MemberInfo, PlanEntry, ResourceEntry


def cluster_summary(place: str, done: Sequence[PlanEntry], api: ApiEndpoint, groups: Sequence[GroupInfo]) -> list[str]:
    """Return the lines that end a provision or a roll. A run that changed nothing gets one line."""
    url = api_url(api) or "an address that is not known yet"
    if not done:
        servers = count(sum(len(group["members"]) for group in groups), "server")
        return [printable(f"{place}: nothing to change. It has {servers}, and its API address is {url}")]

    lines = [place]
    for group in groups:
        lines += ["", _group_heading(group), *_member_table(group["members"])]
    lines += ["", f"API address: {url}{_other_addresses(api)}"]
    lines += ["", f"Done: {_totals(done)}."]
    return [printable(line) for line in lines]


def teardown_summary(
    place: str, done: Sequence[PlanEntry], kept: Sequence[ResourceEntry], notices: Sequence[str], has_failed: bool
) -> list[str]:
    """Return the lines that end a teardown: what was deleted, what was kept and why, and the totals."""
    rows = change_text.change_rows(done) + change_text.kept_rows(kept)
    body = change_text.sections(rows, is_done=True)
    body += ["", *(f"! {notice}" for notice in notices)] if notices else []
    totals = _totals(done, kept) if done else "nothing to change"
    if has_failed:
        totals = change_text.totals(rows, is_done=True)
        lines = [place, *body, "", f"Not finished: {totals}. Correct the error above, and run the teardown again."]
    elif rows:
        lines = [place, *body, "", f"Done: {totals}."]
    else:
        lines = [" ".join([f"{place}: {totals}.", *notices])]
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


def _other_addresses(api: ApiEndpoint) -> str:
    """Return, in brackets, the addresses that the URL does not show."""
    others = []
    if api["dns_name"] and api["address"]:
        others.append(f"IP address {api['address']}")
    if api["private_address"] and api["private_address"] != api["address"]:
        others.append(f"private IP address {api['private_address']}")
    return f" ({', '.join(others)})" if others else ""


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
            member["zone"] or "",
            "" if member["up_to_date"] else "out of date",
        )
        for member in sorted(members, key=lambda member: natural_order(member["name"]))
    ]
    return change_text.table(rows)
