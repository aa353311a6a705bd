"""Records in the cloud that Kubernetes has been installed on a cluster, so that no run starts a second one.

Like the record of a protection, it is a firewall without rules. It is still there when every server is lost.
"""

from __future__ import annotations

from dataclasses import replace

from ..engine.plan import Plan
from ..engine.state import CloudState
from ..model import names
from ..model.marks import Mark, Part
from ..model.resources import Firewall
from ..options.modules.kubernetes_record import RecordOptions


def is_recorded(state: CloudState, cluster: str) -> bool:
    """Return whether the cloud records that Kubernetes has been installed on the cluster."""
    return bool(state.owned_by(Firewall, cluster, Part.KUBERNETES))


def plan_record(state: CloudState, want: RecordOptions) -> Plan:
    """Plan the kubernetes_record module."""
    plan, name = Plan(), names.stem(want.cluster, "kubernetes")
    records = state.owned_by(Firewall, want.cluster, Part.KUBERNETES)
    if want.state == "absent":
        for record in records:
            plan.delete(replace(record, name=name), "a later run may start a new, empty Kubernetes cluster")
    elif not records:
        record = Firewall(name=name, mark=Mark(want.cluster, Part.KUBERNETES), zone=state.capabilities.default_zone)
        plan.create(record, "has no rules, and only records that Kubernetes is installed")
    return plan
