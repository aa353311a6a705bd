"""Does one step of an upgrade on this server. A step that was interrupted is finished by doing it again.

The record in versions.UPGRADE_FILE has the `version`, the step that is `running`, the steps that are `done`, and
whether the server has `finished`. On the server that runs `kubeadm upgrade apply`, it also has `applies`.
"""

from __future__ import annotations

import re
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..etcd.changes import hand_over, wait_until_healthy
from ..files import write_file, write_json
from ..kubeadm import detached, local_api, progress, static_pods, versions
from ..kubeadm.programs import ServerError, output_of
from ..waiting import attempts, wait_until
from . import files

CONTROL_PLANE, KUBELET = "control_plane", "kubelet"
LOG_FILE = Path("/var/log/slipway-upgrade.log")
_CONTAINERD_SOCKET = Path("/run/containerd/containerd.sock")
_ETCD_CERTIFICATES = ("etcd-server", "etcd-peer", "etcd-healthcheck-client")
_ETCD_SECONDS, _KUBELET_SECONDS = 120, 60
_RESTART_SECONDS, _QUIET_SECONDS = 600, 15
_TRIES = 3


@dataclass(frozen=True)
class Request:
    version: str
    image_repository: str
    applies: bool = False  # whether this server runs `kubeadm upgrade apply`
    keeps_pause_image: bool = False


def prepare(request: Request) -> None:
    files.check_kubeadm(request.version)
    # A server that has begun this upgrade has the images. Pulling needs its API server, which a failed step may stop.
    record = versions.read_upgrade()
    if not (record.get("running") and record.get("version") == request.version):
        files.pull_images(request.version, request.image_repository, _is_control_plane())


def start_stopped_pods() -> bool:
    """Start the static pods that a loss of power has left stopped, and return whether there were any."""
    with progress.locked() as lock:
        if not static_pods.stopped():
            return False
        failure = f"The static pods of {_name()} do not start. Correct the cause, and run the playbook again."
        detached.run(lambda _job: static_pods.start_stopped(), lock, failure, log_file=LOG_FILE)
        return True


def run(step: str, request: Request) -> None:
    with progress.locked() as lock:
        failure = (
            f"The upgrade to {request.version} has stopped at the {step.replace('_', ' ')} of {_name()}, and no other "
            f"server is changed after it. The log is {LOG_FILE} on that server. Correct the cause, and run the "
            "playbook again."
        )
        detached.run(lambda job: _Work(request, job).run(step), lock, failure, log_file=LOG_FILE)


@dataclass(frozen=True)
class _Work:
    request: Request
    job: detached.Job

    def run(self, step: str) -> None:
        version, earlier = self.request.version, versions.read_upgrade()
        record = earlier if earlier.get("version") == version else {"version": version, "done": []}
        record = {**record, "running": step, "finished": False}
        if self.request.applies:
            record["applies"] = True
        _write_record(record)
        if step == CONTROL_PLANE:
            self._control_plane(earlier)
        else:
            self._kubelet(is_repeated=bool(earlier.get("running")))
        _write_record({**record, "running": None, "done": sorted({*record["done"], step}), "finished": step == KUBELET})
        if step == KUBELET:
            shutil.rmtree(files.DOWNLOADS, ignore_errors=True)

    def _control_plane(self, earlier_record: dict[str, Any]) -> None:
        version, before = self.request.version, _manifests()
        command = ["apply", f"v{version}", "--yes"] if self.request.applies else ["node"]
        try:
            if static_pods.manifest(static_pods.ETCD) and not earlier_record.get("running"):
                wait_until_healthy(None, _ETCD_SECONDS)
            # kubeadm would restart etcd while the API server beside it still takes requests, which then hang.
            self._kubeadm_upgrade(*command, "--etcd-upgrade=false")
        except ServerError:
            if _manifests() == before:  # kubeadm has changed nothing, or has put everything back
                _write_record(earlier_record)
            raise
        files.install(version, "kubeadm")
        self._etcd()
        static_pods.wait_until_serving()

    def _kubeadm_upgrade(self, *arguments: str) -> None:
        """kubeadm gives its test Job only 15 seconds, which a busy cluster can miss. It has changed nothing by then."""
        kubeadm = str(files.downloaded(self.request.version, "kubeadm"))
        for tries in range(1, _TRIES + 1):
            self.job.log(f"kubeadm upgrade {' '.join(arguments)}")
            began = LOG_FILE.stat().st_size
            try:
                self.job.call(kubeadm, "upgrade", *arguments)
                return
            except ServerError:
                if tries == _TRIES or b"[ERROR CreateJob]" not in LOG_FILE.read_bytes()[began:]:
                    raise

    def _etcd(self) -> None:
        if not (current := static_pods.manifest(static_pods.ETCD)):
            return
        for certificate in _ETCD_CERTIFICATES:  # etcd reads them for each new connection
            self.job.call("kubeadm", "certs", "renew", certificate)
        static_pods.wait_until_serving()
        wanted = static_pods.render(local_api.cluster_configuration(), _name())[static_pods.ETCD]
        if is_newer_etcd(wanted, current):
            wait_until_healthy(None, _ETCD_SECONDS)
            self.job.log("Stopping the API server, replacing etcd, and starting the API server again.")
            static_pods.restart({static_pods.ETCD: wanted})
        wait_until_healthy(None, _ETCD_SECONDS)

    def _kubelet(self, is_repeated: bool) -> None:
        version, has_etcd = self.request.version, static_pods.manifest(static_pods.ETCD) is not None
        if has_etcd and not is_repeated:
            wait_until_healthy(None, _ETCD_SECONDS)
            hand_over(_name(), _ETCD_SECONDS)
        if _is_control_plane():
            files.install(version, "kubectl")
            if is_repeated:  # the user may have corrected the ConfigMap since the new kubelet failed
                self._kubeadm_upgrade("node", "phase", "kubelet-config")
        else:
            self._kubeadm_upgrade("node")
        files.install(version, "kubeadm")
        if not self.request.keeps_pause_image:
            self._pause_image()
        files.install(version, "kubelet")
        self.job.call("systemctl", "restart", "kubelet")
        if not wait_until(_kubelet_keeps_running, time.monotonic() + _KUBELET_SECONDS):
            raise ServerError("The new kubelet does not keep running.")
        if _is_control_plane():
            _wait_for_restarts(version)
            static_pods.wait_until_serving()
        if has_etcd:
            wait_until_healthy(None, _ETCD_SECONDS)

    def _pause_image(self) -> None:
        path = progress.CONTAINERD_CONFIG
        have = path.read_text(encoding="utf-8")
        want = files.with_pause_image(have, files.image(self.request.version, self.request.image_repository, "pause"))
        if want != have:
            write_file(path, want)
        # containerd creates its socket when it starts. Containers keep running while it restarts.
        if not _CONTAINERD_SOCKET.exists() or path.stat().st_mtime > _CONTAINERD_SOCKET.stat().st_mtime:
            self.job.call("systemctl", "restart", "containerd")


def is_newer_etcd(wanted: str, current: str) -> bool:
    """Compare the images of two manifests. etcd cannot read the data of a later release, so it never goes back."""

    def numbers(manifest: str) -> list[int]:
        tag = re.search(r"(?m)^ *image: .*:(\S+)", manifest)
        return [int(number) for number in re.findall(r"[0-9]+", tag[1] if tag else "")]

    return numbers(wanted) > numbers(current)


def _wait_for_restarts(version: str) -> None:
    """A new kubelet may restart the static pods, some seconds after its own start. Until then they look healthy."""
    processes: list[list[str]] = []
    since = time.monotonic()
    for _attempt in attempts(since + _RESTART_SECONDS):
        earlier = processes
        processes = [static_pods.running_containers(name) for name in static_pods.NAMES if static_pods.manifest(name)]
        if processes != earlier or not (all(processes) and _has_reported(version)):
            since = time.monotonic()
        elif time.monotonic() - since > _QUIET_SECONDS:
            return
    raise ServerError(f"The static pods do not keep running with the new kubelet after {_RESTART_SECONDS} seconds.")


def _has_reported(version: str) -> bool:
    with suppress(ServerError):
        return local_api.kubelet_version(_name()) == version
    return False


def _kubelet_keeps_running() -> bool:
    """systemd starts a kubelet again that ends, so only the age of its process shows that it works."""
    shown = output_of(["systemctl", "show", "--property=SubState,ExecMainStartTimestampMonotonic", "kubelet"])
    unit = dict(line.split("=", 1) for line in shown.splitlines())
    return unit["SubState"] == "running" and time.monotonic() - int(unit["ExecMainStartTimestampMonotonic"]) / 1e6 > 5


def _manifests() -> list[str | None]:
    return [static_pods.manifest(name) for name in static_pods.NAMES]


def _is_control_plane() -> bool:
    return static_pods.manifest(static_pods.API_SERVER) is not None


def _name() -> str:
    return str(progress.read_progress().get("name", "this server"))


def _write_record(record: dict[str, Any]) -> None:
    write_json(versions.UPGRADE_FILE, record)
