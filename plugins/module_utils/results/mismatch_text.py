"""Says how a cluster's groups differ from its file, so that such a run does not end with "nothing to change"."""

from __future__ import annotations

from collections.abc import Sequence

from ..model.words import count
from .types import GroupInfo


def mismatch(groups: Sequence[GroupInfo], unmatched: Sequence[GroupInfo]) -> str:
    """Return words such as "3 servers are out of date", or "" if the groups match the file."""
    phrases = []
    if outdated := sum(not member["up_to_date"] for group in groups for member in group["members"]):
        phrases.append(f"{count(outdated, 'server is', 'servers are')} out of date")
    for group in wrong_sizes(groups):
        servers = count(len(group["members"]), "server")
        phrases.append(f"group {group['name']} has {servers} instead of {group['target_size']}")
    for group in unmatched:
        phrases.append(f"group {group['name']} has {count(len(group['members']), 'server')} and is not in the file")
    return ", and ".join(phrases)


def wrong_sizes(groups: Sequence[GroupInfo]) -> list[GroupInfo]:
    """Return the groups that have more or fewer servers than the file asks for."""
    return [group for group in groups if len(group["members"]) != group["target_size"]]
