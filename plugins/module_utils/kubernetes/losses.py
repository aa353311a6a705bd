"""Describes what cannot be recovered when pods are evicted, for a plan and for warnings."""

from __future__ import annotations

from collections.abc import Sequence

from ..model.errors import some
from .model import Node, Pod

_NAMES_IN_A_PLAN = 10


def phrases(pods: Sequence[Pod], limit: int | None = _NAMES_IN_A_PLAN) -> list[str]:
    """Return one phrase for each kind of loss, with the names of up to `limit` pods."""
    staying = [pod for pod in pods if not pod.terminating]
    kinds = {
        "these pods have no controller and will not come back": [pod for pod in staying if not pod.controller],
        "these pods lose their emptyDir data": [pod for pod in staying if pod.has_empty_dir],
    }
    return [f"{words}: {_names(found, limit)}" for words, found in kinds.items() if found]


def warnings(node: Node, pods: Sequence[Pod]) -> list[str]:
    """Return the warnings for draining these pods from the Node. They name every pod."""
    return [f"When Node {node.name} is drained, {phrase}." for phrase in phrases(pods, limit=None)]


def _names(pods: Sequence[Pod], limit: int | None) -> str:
    return some(sorted(pod.full_name for pod in pods), limit or len(pods))
