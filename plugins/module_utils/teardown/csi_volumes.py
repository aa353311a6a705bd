"""The disks that a cluster's CSI driver made for PersistentVolumes. They hold data, so they stay unless asked for."""

from __future__ import annotations

from ..cluster.discovery import cluster_servers
from ..engine.plan import Plan
from ..engine.state import Account
from ..model.ccm import GENERIC_NAMES, Claim
from ..model.resources import Server, Volume
from ..options.modules.cleanup import VolumeCleanupOptions
from .deletions import Sweep


def plan_volume_cleanup(account: Account, want: VolumeCleanupOptions) -> Plan:
    account.expect(Volume, Server)
    sweep = Sweep(Plan(), account, want.cluster, want.keep)
    data_volumes(sweep, want, "delete_data_volumes")
    return sweep.plan


def data_volumes(sweep: Sweep, want: VolumeCleanupOptions, option: str) -> None:
    account, plan, deletions = sweep.account, sweep.plan, sweep.plan.deletions
    # The driver has a setting of its own, so a controller that goes by a generic name says nothing about it.
    name = want.cluster if (want.kubernetes_name or "") in GENERIC_NAMES else want.kubernetes_name or ""
    servers = {server.id for server in cluster_servers(account, want.cluster, want.kubernetes_name)}
    for volume in account.all(Volume):
        claim = None if volume.mark else account.can.evidence.claim(volume)
        if claim is None or not (name in (claim.cluster, *claim.users, *claim.hints) or volume.server_id in servers):
            continue
        if sweep.spared(volume):
            continue
        if doubt := _doubt(claim, name):
            plan.keep(volume, f"{volume.size_gb} GB: {doubt}")
        elif volume.server_id and volume.server_id not in deletions:
            plan.keep(volume, f"{volume.size_gb} GB: it is attached to {volume.server_id}, which is not being deleted")
        elif not want.delete_data_volumes:
            plan.keep(volume, f"{volume.size_gb} GB of a PersistentVolume. To delete it, set {option} to true")
        else:
            reason = f"{volume.size_gb} GB of a PersistentVolume, with its data"
            plan.delete(volume, reason, [deletions.get(volume.server_id)])


def _doubt(claim: Claim, name: str) -> str:
    if not claim.made:
        return "the cluster uses it, but its CSI driver may not have made it"
    if others := sorted({claim.cluster, *claim.users} - {name, *GENERIC_NAMES}):
        return f"it is marked for the cluster {others[0]!r}"
    if name in GENERIC_NAMES or name not in (claim.cluster, *claim.hints):
        return "its marks do not prove which cluster it belongs to"
    # A driver adds its tag to every disk that it attaches, so one that moved has both clusters'.
    if claim.cluster != name and (others := sorted(claim.hints - {name})):
        return f"its tag {others[0]!r} may name another cluster"
    return ""
