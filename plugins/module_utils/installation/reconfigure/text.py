"""The planned changes of running nodes, as lines for people. They show no value, because it may be secret."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from ...model.errors import some
from ...results import change_text
from .certificates import RENEWABLE
from .differences import SUBJECTS
from .plan import NodeChange


def plan_lines(nodes: Sequence[NodeChange], checks: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """`checks` has the result of the step check for each host. A host that lacks one has failed, or is new."""
    listed = [node for node in nodes if node["is_new"] or node["host"] in checks]
    rows = [(f"~ {node['name']}", _node_text(node, checks.get(node["host"], {}))) for node in listed]
    return ["These nodes are changed one at a time:", *map(str.lstrip, change_text.table(rows))] if rows else []


def refusal(nodes: Sequence[NodeChange], checks: Mapping[str, Mapping[str, Any]]) -> str:
    """Return why the change must not begin, or "". Nodes with the same reason share one sentence."""
    by_reason = defaultdict(list)
    for node in nodes:
        if (check := checks.get(node["host"])) is not None and "restarts" not in check:
            by_reason[str(check.get("msg", "The check has failed."))].append(node["name"])
    reasons = [f"On {some(names)}: {reason}" for reason, names in by_reason.items()]
    return "\n".join(
        [*reasons, "No node was changed. Correct the cause, and run the playbook again."] if reasons else []
    )


def summary_lines(nodes: Sequence[NodeChange]) -> list[str]:
    done = {"applied changed settings to": "changes", "renewed certificates on": "renewals"}
    named = {verb: [node["name"] for node in nodes if node.get(key)] for verb, key in done.items()}
    return [f"This run {verb} {some(names)}." for verb, names in named.items() if names]


def _node_text(node: NodeChange, check: Mapping[str, Any]) -> str:
    parts = [f"apply {SUBJECTS[key]}" for key in node["changes"]]
    parts += [f"renew {RENEWABLE[kind]}" for kind in node["renewals"]]
    if node["is_new"]:
        return f"after it has joined, {'; '.join(parts)}; restart what that changes"
    if node["uploads"]:
        parts.append("update the cluster's ConfigMaps")
    return "; ".join([*parts, f"restart {', '.join(check.get('restarts') or ['nothing'])}"])
