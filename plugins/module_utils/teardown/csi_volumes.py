"""Decides which disks of PersistentVolumes are deleted. They hold data, so they are kept unless the user asks.

A disk is deleted only if the CSI driver created it, its marks give this cluster's name and no other, and it is not
attached to a server that remains. A default name, such as "kubernetes", proves nothing.
"""

from __future__ import annotations

from ..cluster.discovery import cluster_servers
from ..engine.plan import Plan
from ..engine.state import CloudState
from ..model.ccm import GENERIC_NAMES, CcmOwner
from ..model.resources import Server, Volume
from ..options.modules.cleanup import VolumeCleanupOptions
from .deletions import DeletionPlan, attached_reason


def plan_volume_cleanup(state: CloudState, want: VolumeCleanupOptions) -> Plan:
    """Plan the volume_cleanup module."""
    state.prefetch(Volume, Server)
    deletion_plan = DeletionPlan(Plan(), state, want.cluster, want.keep)
    plan_csi_volumes(deletion_plan, want, "delete_data_volumes")
    return deletion_plan.plan


def plan_csi_volumes(deletion_plan: DeletionPlan, want: VolumeCleanupOptions, option: str) -> None:
    """Delete or keep each disk that the cluster's CSI driver created or uses.

    `option` is the name under which the user sets delete_data_volumes.
    """
    state, plan = deletion_plan.state, deletion_plan.plan
    deletions = plan.deletions
    name = _name_for_csi_driver(want)
    server_ids = {server.id for server in cluster_servers(state, want.cluster, want.kubernetes_name)}
    for volume in state.all(Volume):
        owner = None if volume.mark else state.capabilities.ccm.owner_of(volume)
        if owner is None:
            continue
        is_related = name in (owner.cluster, *owner.users, *owner.other_tags) or volume.server_id in server_ids
        if not is_related or deletion_plan.keep_if_listed(volume):
            continue
        size = f"Its size is {volume.size_gb} GB"
        if doubt := _doubt_about_owner(owner, name):
            plan.keep(volume, f"{doubt}. {size}")
        elif volume.server_id and volume.server_id not in deletions:
            plan.keep(volume, f"{attached_reason(state, volume.server_id)}. {size}")
        elif not want.delete_data_volumes:
            plan.keep(volume, f"it holds the data of a PersistentVolume. {size}. To delete it, set {option} to true")
        else:
            reason = "it belongs to a PersistentVolume of the cluster"
            loss = f"Its data ({volume.size_gb} GB) cannot be recovered"
            plan.delete(volume, f"{reason}. {loss}", [deletions.get(volume.server_id)])


def _name_for_csi_driver(want: VolumeCleanupOptions) -> str:
    """Return the cluster name that the CSI driver is expected to write on its disks.

    The driver has a setting of its own, so a CCM that uses a default name says nothing about the driver's name.
    """
    if want.kubernetes_name and want.kubernetes_name not in GENERIC_NAMES:
        return want.kubernetes_name
    return want.cluster


def _doubt_about_owner(owner: CcmOwner, name: str) -> str:
    """Return why the disk may not be the cluster's, or "" if its marks prove that it is."""
    if not owner.created_by_kubernetes:
        return "the cluster uses it, but nothing shows that the cluster's CSI driver created it"
    if other_clusters := {owner.cluster, *owner.users} - {name, *GENERIC_NAMES}:
        return f"the CSI driver has marked it for another cluster, {min(other_clusters)!r}"
    if name in GENERIC_NAMES or name not in (owner.cluster, *owner.other_tags):
        return "its name and tags do not prove which cluster it belongs to"
    # A driver adds its tag to every disk that it attaches, so a disk that was moved has the tags of both clusters.
    if owner.cluster != name and (other_tags := owner.other_tags - {name}):
        return f"its tag {min(other_tags)!r} may be the name of another cluster"
    return ""
