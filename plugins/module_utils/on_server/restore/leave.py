"""Stops the control plane on a server, and takes the server out of the cluster that a restore replaces."""

from __future__ import annotations

import os
import shutil
import signal
import time
from contextlib import suppress
from pathlib import Path

from ..kubeadm import progress, static_pods, versions
from ..kubeadm.detached import Job
from ..kubeadm.programs import CRI_SOCKET, ServerError
from ..reconfigure import earlier_files
from ..waiting import wait_until

_STOP_SECONDS = 60
_SET_ASIDE = "member-set-aside-%Y%m%d-%H%M%S"
_POD_BRIDGE = "cni0"
_POD_NETWORK_STATE = ("/var/lib/cni/networks", "/run/flannel")


def stop_api(job: Job) -> None:
    """Stop everything of the control plane except etcd."""
    _stop(job, [name for name in static_pods.NAMES if name != static_pods.ETCD])


def leave(job: Job, etcd_folder: str, version: str) -> None:
    """Make the server ready to join again, with this version of Kubernetes. etcd's data is kept in another folder."""
    _stop(job, [*reversed(static_pods.NAMES)])
    if progress.has_etcd_data(etcd_folder):
        Path(etcd_folder, "member").rename(Path(etcd_folder, time.strftime(_SET_ASIDE, time.gmtime())))
    if progress.read_progress():
        # Without a kubeconfig, kubeadm does not wait for the API. The skipped phase would delete etcd's data.
        options = [f"--cri-socket={CRI_SOCKET}", "--kubeconfig=/nonexistent", "--skip-phases=remove-etcd-member"]
        job.call("kubeadm", "reset", "--force", *options)
        forget_pod_range(job)
        shutil.rmtree(static_pods.STOPPED, ignore_errors=True)
    installed = versions.read_versions()
    if {installed["kubeadm"], installed["kubelet"]} != {version}:
        progress.HOST_CHECKSUM.unlink(missing_ok=True)  # the programs are then downloaded again
    earlier_files.discard()
    versions.UPGRADE_FILE.unlink(missing_ok=True)
    progress.PROGRESS_FILE.unlink(missing_ok=True)


def forget_pod_range(job: Job) -> None:
    """A new Node can get another range for its pods, and a bridge with an address of the old range would not work."""
    if Path("/sys/class/net", _POD_BRIDGE).exists():
        job.call("ip", "link", "delete", _POD_BRIDGE)
    for folder in _POD_NETWORK_STATE:
        shutil.rmtree(folder, ignore_errors=True)


def _stop(job: Job, names: list[str]) -> None:
    """Stop static pods without the kubelet's help, because it may be broken too."""
    if not progress.read_progress():
        return
    job.call("systemctl", "stop", "kubelet")
    job.call("systemctl", "start", "containerd")
    for name in names:
        (static_pods.MANIFESTS / f"{name}.yaml").unlink(missing_ok=True)
        _kill(name)


def _kill(name: str) -> None:
    """An API server that is asked to end waits a minute for its clients. etcd's data survives a kill."""

    def has_ended() -> bool:
        processes = static_pods.running_containers(name)
        for process in processes:
            with suppress(ProcessLookupError):
                os.kill(int(process), signal.SIGKILL)
        return not processes

    if not wait_until(has_ended, time.monotonic() + _STOP_SECONDS):
        raise ServerError(f"{name} has not stopped after {_STOP_SECONDS} seconds. Restart the server.")
