"""The options of the modules cluster_teardown, lb_cleanup, route_cleanup and volume_cleanup."""

from __future__ import annotations

from dataclasses import dataclass
from difflib import get_close_matches
from enum import StrEnum
from typing import Any

from .. import values
from ..cluster_file import ClusterFile
from ..sections import key

KEEP_ADDRESSES, KEEP_VOLUMES = "floating_ips", "group_volumes"

# Other tools have their own rules for names.
any_cluster_name = values.matching(r"[!-~]{1,255}", "at most 255 ASCII characters, without spaces")


class FloatingIPCleanup(StrEnum):
    """What lb_cleanup does with the floating IPs of the load balancers that it deletes."""

    KEEP = "keep"
    RELEASE = "release"
    RELEASE_ALL = "release_all"


def _keep_entry(value: Any) -> str:
    """Read one entry of `keep`, and refuse a misspelt keyword.

    It would be taken for a name that matches nothing, and the resources that it should keep would be deleted.
    """
    word = values.text(value)
    keywords = {KEEP_ADDRESSES: KEEP_ADDRESSES, KEEP_VOLUMES: KEEP_VOLUMES, "volumes": KEEP_VOLUMES}
    near = get_close_matches(word.lower(), keywords, n=1, cutoff=0.88)
    if near and word != keywords[near[0]]:
        raise values.Invalid(f"{word!r} is not known", f"Write {keywords[near[0]]}, or an id to keep one resource")
    return word


_keep = values.list_of(_keep_entry)


@dataclass(frozen=True)
class CleanupOptions:
    cluster: str = key(any_cluster_name, "", required=True)
    kubernetes_name: str | None = key(any_cluster_name)
    subnet: str | None = key(values.text)
    keep: tuple[str, ...] = key(_keep, ())


@dataclass(frozen=True)
class LbCleanupOptions(CleanupOptions):
    floating_ips: FloatingIPCleanup = key(values.choice(*FloatingIPCleanup), FloatingIPCleanup.KEEP)
    force: bool = key(values.boolean, False)


@dataclass(frozen=True)
class VolumeCleanupOptions(CleanupOptions):
    delete_data_volumes: bool = key(values.boolean, False)


@dataclass(frozen=True)
class RouteCleanupOptions:
    cluster: str = key(any_cluster_name, "")
    router: str | None = key(values.text)
    cidrs: tuple[str, ...] = key(values.list_of(values.cidr), ())


@dataclass(frozen=True)
class TeardownOptions(VolumeCleanupOptions):
    confirm: str | None = key(values.text)
    state: str = key(values.choice("absent", "stopped"), "absent")
    require_services: bool = key(values.boolean, False)


@dataclass(frozen=True)
class TeardownFile(ClusterFile):
    """The cluster file as teardown reads it."""

    cluster: str = key(any_cluster_name, "", required=True)
    kubernetes_name: str | None = key(any_cluster_name)
    keep: tuple[str, ...] = key(_keep, ())
