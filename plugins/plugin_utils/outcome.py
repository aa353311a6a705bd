"""What a role did, from its tasks' results."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from ..module_utils.engine import diff
from ..module_utils.engine.progress import printable

Result = Mapping[str, Any]


def outcome(planned: Result, results: Sequence[Result]) -> dict[str, Any]:
    file = planned["cluster_file"]
    ran = [result for result in results if "plan" in result]
    done = [entry for result in ran for entry in result["plan"]]
    found = {"cluster": file["slipway_cluster"], "provider": file["slipway_provider"], "plan": done}
    found["place"] = planned["place"]
    if "api" not in planned:
        return found | _teardown(found["cluster"], planned, ran, done)
    found |= {key: _latest(key, planned, ran) for key in ("network", "unmatched")}
    groups = _latest("instance_groups", planned, ran)
    api = _api(planned, ran, groups)
    summary = [printable(line) for line in (planned["place"], *_cluster_summary(found["cluster"], done, api, groups))]
    return {**found, "kept": planned["kept"], "api": api, "instance_groups": groups, "summary": summary}


def _latest(key: str, planned: Result, ran: Sequence[Result]) -> Any:
    return next((result[key] for result in (*reversed(ran), planned) if key in result), None)


def _api(planned: Result, ran: Sequence[Result], groups: Sequence[Result]) -> dict[str, Any]:
    api, spec = dict(planned["api"]), planned["cluster_file"]["slipway_api"]
    if balancer := _latest("load_balancer", planned, ran):
        api |= {"address": balancer["address"], "private_address": balancer["private_address"]}
    elif not spec["load_balancer"]:
        server = next(member for group in groups if group["role"] == "control_plane" for member in group["members"])
        address = server["public_ip"] if spec["public"] else server["private_ip"]
        api |= {"address": address, "private_address": server["private_ip"]}
    host = api["dns_name"] or api["address"]
    return {**api, "endpoint": f"https://{host}:{api['port']}" if host else None}


def _tally(done: Sequence[Result]) -> str:
    counts = Counter(entry["action"] for entry in done)
    return ", ".join(f"{count} {action}d" for action, count in counts.items()) or "nothing changed"


def _cluster_summary(cluster: str, done: Sequence[Result], api: Result, groups: Sequence[Result]) -> list[str]:
    addresses = ", ".join(dict.fromkeys(filter(None, (api["address"], api["private_address"]))))
    lines = [f"Cluster {cluster} - {_tally(done)}", f"API {api['endpoint']} ({addresses})"]
    for group in groups:
        members = group["members"]
        stale = sum(not member["up_to_date"] for member in members)
        size = f"{len(members)} of {group['target_size']}" + (f", {stale} out of date" if stale else "")
        lines.append(f"Group {group['name']} ({group['role']}), {size}")
        lines += [
            "  ".join(filter(None, (member[key] for key in ("name", "private_ip", "public_ip", "zone"))))
            for member in members
        ]
    return lines


def _teardown(cluster: str, planned: Result, ran: Sequence[Result], done: Sequence[Result]) -> dict[str, Any]:
    """A later task may repeat a deletion that is under way, and may no longer see what an earlier one kept."""
    done = list({(entry["action"], entry["kind"], entry["id"] or entry["name"]): entry for entry in done}.values())
    gone = {entry["id"] for entry in done if entry["action"] == "delete"}
    every = {entry["id"]: entry for result in (*reversed(ran), planned) for entry in result.get("kept", ())}
    kept = [entry for entry in every.values() if entry["id"] not in gone]
    totals = f"Cluster {cluster} - {_tally(done)}, {len(kept)} kept"
    summary = [planned["place"], *diff.lines(done, kept)[:-1], *planned["notices"], totals]
    return {"plan": done, "kept": kept, "summary": list(map(printable, summary))}
