"""Records in the cloud that a cluster is protected.

The record is a firewall without rules. Every cloud has firewalls, they cost nothing, one call creates one with its
mark, and it is still there after someone has deleted every server by hand.
"""

from __future__ import annotations

from dataclasses import replace

from ..engine.plan import Plan
from ..engine.state import CloudState
from ..model import names
from ..model.marks import Mark, Part
from ..model.resources import Firewall, Server
from ..options.modules.cluster_protection import ProtectionOptions

PROTECTION_ADDED = "has no rules, and only records that the cluster is protected"
PROTECTION_REMOVED = "the cluster is no longer protected"


def is_protected(state: CloudState, cluster: str) -> bool:
    """Return whether the cloud records that the cluster is protected."""
    return bool(state.owned_by(Firewall, cluster, Part.PROTECTION))


def plan_protection(state: CloudState, want: ProtectionOptions) -> Plan:
    """Plan the cluster_protection module. A cluster that does not exist gets no record."""
    plan, name = Plan(), names.stem(want.cluster, "protected")
    records = state.owned_by(Firewall, want.cluster, Part.PROTECTION)
    if not want.protected:
        for record in records:
            plan.delete(replace(record, name=name), PROTECTION_REMOVED)
    elif not records and exists(state, want.cluster):
        record = Firewall(name=name, mark=Mark(want.cluster, Part.PROTECTION), zone=state.capabilities.default_zone)
        plan.create(record, PROTECTION_ADDED)
    return plan


def exists(state: CloudState, cluster: str) -> bool:
    """Return whether the cluster has a firewall or a server."""
    return bool(state.owned_by(Firewall, cluster) or state.owned_by(Server, cluster))
