"""Finds the servers that may still be booting. Only those are worth a long wait."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from ...module_utils.results.types import MemberInfo

_BOOT_TIME = timedelta(minutes=10)


def booting_servers(cluster: Mapping[str, Any], now: datetime) -> set[str]:
    """Return the ids of the members that this run has created or changed, and of those that are new or busy.

    `cluster` is `provision_result`. A new server can also come from an earlier run that was interrupted.
    """
    changed = {entry["name"] for entry in cluster.get("plan") or () if entry["kind"] == "server"}
    return {
        member["id"]
        for group in (*cluster["instance_groups"], *(cluster.get("unmatched") or ()))
        for member in group["members"]
        if member["name"] in changed or member["status"] == "busy" or created(member) > now - _BOOT_TIME
    }


def created(member: MemberInfo) -> datetime:
    """Return when the server was created. If that is not known, it counts as the newest."""
    try:
        moment = datetime.fromisoformat(member.get("created") or "")
    except ValueError:
        moment = datetime.max
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
