"""Stops the control plane on a server that leaves the cluster. It deletes no data."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from . import half_joined, local_api, progress, static_pods
from .kubeconfigs import server_of
from .programs import ADMIN_CONF, ServerError, output_of

_REMOVED_MANIFESTS = progress.OWN_FOLDER / "removed-manifests"
# The controller manager and the scheduler talk only to this server's API server.
_API_PODS = ("kube-controller-manager", "kube-scheduler", "kube-apiserver")


def stop_api_server(check_mode: bool) -> bool:
    """Stop the API server, and wait until the load balancer no longer uses it. Return whether that is a change."""
    with progress.locked():
        recorded = progress.read_progress()
        is_change = not recorded.get("left") or local_api.API_SERVER_MANIFEST.exists()
        if check_mode:
            return is_change
        progress.write_progress({**recorded, "left": True})
        for name in _API_PODS:
            static_pods.stop(name)
            _remove_manifest(name)
        with suppress(FileNotFoundError):
            if endpoint := server_of(Path(ADMIN_CONF)).netloc:
                half_joined.wait_for_load_balancer(endpoint)
        return is_change


def stop_kubelet(check_mode: bool) -> bool:
    """Stop the kubelet, also after a reboot, so that it cannot register its Node again. Return whether it ran."""
    with progress.locked():
        if not progress.read_progress().get("left") and not check_mode:
            raise ServerError("This server's API server has not been stopped. Use state: api_stopped first.")
        state = output_of(["systemctl", "show", "--property=ActiveState,UnitFileState", "kubelet"]).split()
        is_change = "ActiveState=inactive" not in state or "UnitFileState=enabled" in state
        if not check_mode:
            _remove_manifest("etcd")
            output_of(["systemctl", "disable", "--now", "kubelet"])
        return is_change


def _remove_manifest(name: str) -> None:
    _REMOVED_MANIFESTS.mkdir(mode=0o700, exist_ok=True)
    for folder in (static_pods.STOPPED, static_pods.MANIFESTS):
        with suppress(FileNotFoundError):
            (folder / f"{name}.yaml").replace(_REMOVED_MANIFESTS / f"{name}.yaml")
