"""Checks that a limit, from --limit or from AWX, includes the servers on which Kubernetes runs."""

from __future__ import annotations

import re
from collections.abc import Collection
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

NODES_GROUP = "kubernetes_nodes"


def limit_problem(limit: str, host: str, cluster: str) -> str | None:
    """Return a message if the limit would leave out the cluster's nodes. They are not in the inventory yet."""
    # The last entry stands for the servers' own names, so that a pattern such as shop* counts.
    names = ("all", NODES_GROUP, "k8s_cluster", f"cluster_{re.sub(r'[^A-Za-z0-9_]', '_', cluster)}", f"{cluster}-")
    patterns = _patterns(limit)
    chosen = [pattern for pattern in patterns if pattern[0] not in "!&"] or ["all"]
    is_included = (
        any(_matches(pattern, names) for pattern in chosen)
        and all(_matches(pattern[1:], names) for pattern in patterns if pattern[0] == "&")
        and not any(_matches(pattern[1:], names) for pattern in patterns if pattern[0] == "!")
    )
    if is_included:
        return None
    is_plain_list = all(pattern[0] not in "!&" for pattern in patterns)
    return (
        f"Cluster {cluster!r}: the limit {limit} leaves out its servers, so the playbook could not work on them. "
        f"Use the limit {limit if is_plain_list else host},{NODES_GROUP} instead."
    )


def _patterns(limit: str) -> list[str]:
    patterns = []
    for pattern in map(str.strip, limit.split(",") if "," in limit else re.split(r"[:\s]", limit)):
        if pattern.startswith("@"):
            with suppress(OSError):  # Ansible has already reported a file that it cannot read
                patterns += Path(pattern[1:]).read_text(encoding="utf-8").split()
        elif pattern:
            patterns.append(pattern)
    return patterns


def _matches(pattern: str, names: Collection[str]) -> bool:
    if pattern.startswith("~"):
        return any(re.match(pattern[1:], name) for name in names)
    return any(fnmatchcase(name, pattern) for name in names)
