"""The disks that a cluster's CSI driver made for PersistentVolumes. They hold data, so they stay unless asked for."""

from __future__ import annotations

from ..cluster.discovery import cluster_servers
from ..engine.plan import Plan
from ..engine.state import CloudState
from ..model.ccm import GENERIC_NAMES, CcmOwner
from ..model.resources import Server, Volume
from ..options.modules.cleanup import VolumeCleanupOptions
from .deletions import DeletionPlan, attached_reason


def plan_volume_cleanup(state: CloudState, want: VolumeCleanupOptions) -> Plan:
    state.prefetch(Volume, Server)
    deletion_plan = DeletionPlan(Plan(), state, want.cluster, want.keep)
    plan_csi_volumes(deletion_plan, want, "delete_data_volumes")
    return deletion_plan.plan


def plan_csi_volumes(deletion_plan: DeletionPlan, want: VolumeCleanupOptions, option: str) -> None:
    state, plan, deletions = deletion_plan.state, deletion_plan.plan, deletion_plan.plan.deletions
    # The driver has a setting of its own, so a controller that goes by a generic name says nothing about it.
    name = want.cluster if (want.kubernetes_name or "") in GENERIC_NAMES else want.kubernetes_name or ""
    servers = {server.id for server in cluster_servers(state, want.cluster, want.kubernetes_name)}
    for volume in state.all(Volume):
        ccm_owner = None if volume.mark else state.capabilities.ccm.owner_of(volume)
        if ccm_owner is None or not (
            name in (ccm_owner.cluster, *ccm_owner.users, *ccm_owner.other_tags) or volume.server_id in servers
        ):
            continue
        if deletion_plan.keep_if_listed(volume):
            continue
        size = f"Its size is {volume.size_gb} GB"
        if doubt := _doubt(ccm_owner, name):
            plan.keep(volume, f"{doubt}. {size}")
        elif volume.server_id and volume.server_id not in deletions:
            plan.keep(volume, f"{attached_reason(state, volume.server_id)}. {size}")
        elif not want.delete_data_volumes:
            plan.keep(volume, f"it holds the data of a PersistentVolume. {size}. To delete it, set {option} to true")
        else:
            reason = (
                f"it belongs to a PersistentVolume of the cluster. Its data ({volume.size_gb} GB) cannot be recovered"
            )
            plan.delete(volume, reason, [deletions.get(volume.server_id)])


def _doubt(ccm_owner: CcmOwner, name: str) -> str:
    if not ccm_owner.made:
        return "the cluster uses it, but nothing shows that the cluster's CSI driver created it"
    if others := sorted({ccm_owner.cluster, *ccm_owner.users} - {name, *GENERIC_NAMES}):
        return f"the CSI driver has marked it for another cluster, {others[0]!r}"
    if name in GENERIC_NAMES or name not in (ccm_owner.cluster, *ccm_owner.other_tags):
        return "its name and tags do not prove which cluster it belongs to"
    # A driver adds its tag to every disk that it attaches, so one that moved has both clusters'.
    if ccm_owner.cluster != name and (others := sorted(ccm_owner.other_tags - {name})):
        return f"its tag {others[0]!r} may be the name of another cluster"
    return ""
