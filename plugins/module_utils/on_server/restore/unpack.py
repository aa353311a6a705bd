"""Turns a snapshot into the data of a new etcd member, beside the data that is in use. Nothing is stopped yet."""

from __future__ import annotations

import json
import secrets
import shutil
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import IO, Any

from ..files import write_file
from ..kubeadm import progress
from ..kubeadm.detached import Job
from ..kubeadm.programs import CRI_SOCKET, ServerError, configuration_folder, output_of
from . import record

CONTENTS_FILE = progress.OWN_FOLDER / "restore-contents.json"
_IMAGES = ("ctr", "--namespace=k8s.io", "images")
_REVISIONS_PER_SECOND = 100_000  # more than etcd can write
_MB = 2**20


def data_folder(etcd_folder: str) -> Path:
    """It is on etcd's own file system, so that a rename puts the data in place."""
    return Path(etcd_folder, "restoring")


def unpack(job: Job, snapshot: IO[bytes], contents: Mapping[str, Any], node: Mapping[str, Any], folder: str) -> None:
    """Prepare the data and the keys for `start`, and record that a restore has begun. `node` is for kubeadm init."""
    discard(folder)
    Path(folder).mkdir(mode=0o700, parents=True, exist_ok=True)
    _require_space(folder, contents["snapshot"]["size"])
    name, peer = node["nodeRegistration"]["name"], f"https://{node['localAPIEndpoint']['advertiseAddress']}:2380"
    options = [
        *(f"--data-dir={data_folder(folder)}", f"--name={name}"),
        *(f"--initial-cluster={name}={peer}", f"--initial-advertise-peer-urls={peer}"),
        f"--initial-cluster-token={secrets.token_hex(8)}",  # no earlier member can take the new cluster for its own
        *(f"--bump-revision={revision_bump(contents['snapshot']['revision'], time.time())}", "--mark-compacted"),
    ]
    try:
        with _restore_tool(_pull_images(job, with_own_etcd_image(contents))) as tool:
            command = [str(tool), "snapshot", "restore", "/proc/self/fd/0", *options]
            done = subprocess.run(command, stdin=snapshot, capture_output=True, text=True, check=False)
        if done.returncode:
            raise ServerError(f"{done.stderr}\n{tool.name} could not restore the snapshot.")
        write_file(CONTENTS_FILE, json.dumps(contents))
    except Exception:
        discard(folder)
        raise
    record.write({"backup": contents["id"], "began": int(time.time()), "serves": False})


def revision_bump(revision: int, now: float) -> int:
    """Return how far to raise the revision, so that it is above every revision that a client has seen.

    A fixed number would give the same revisions again when a backup is restored twice. So the clock sets it.
    """
    return max(int(now) * _REVISIONS_PER_SECOND - revision, 10 * _REVISIONS_PER_SECOND)


def with_own_etcd_image(contents: Mapping[str, Any]) -> dict[str, Any]:
    """Return the backup's ClusterConfiguration with the image of the etcd that took the snapshot.

    The server may have the kubeadm of another release by now, which would choose another image.
    """
    saved = contents["cluster_configuration"]
    local = {"imageTag": contents.get("etcd_image_tag", ""), **saved["etcd"]["local"]}
    return {**saved, "etcd": {"local": local}}


def discard(etcd_folder: str) -> None:
    shutil.rmtree(data_folder(etcd_folder), ignore_errors=True)
    CONTENTS_FILE.unlink(missing_ok=True)


def _require_space(folder: str, size: int) -> None:
    free, needed = shutil.disk_usage(folder).free, size + 256 * _MB  # etcd reserves room for its log
    if free < needed:
        raise ServerError(
            f"{folder} has {free // _MB} MB free, but the restored data needs {needed // _MB} MB beside the old data. "
            "Delete data there that was set aside earlier, or make the disk larger."
        )


def _pull_images(job: Job, cluster_configuration: Mapping[str, Any]) -> str:
    """Pull the control plane's images while the cluster still runs, and return the name of etcd's."""
    node = {
        "apiVersion": "kubeadm.k8s.io/v1beta4",
        "kind": "InitConfiguration",
        "nodeRegistration": {"criSocket": CRI_SOCKET},
    }
    with configuration_folder([node, cluster_configuration]) as (_folder, option):
        images = output_of(["kubeadm", "config", "images", "list", option]).split()
        if not set(images) <= set(output_of([*_IMAGES, "list", "--quiet"]).split()):
            job.call("kubeadm", "config", "images", "pull", option)
    return next(image for image in images if "/etcd:" in image)


@contextmanager
def _restore_tool(image: str) -> Iterator[Path]:
    """Mount etcd's image, and yield its program that restores a snapshot. Some images of etcd 3.5 lack etcdutl."""
    root = mkdtemp(dir="/run", prefix="slipway-etcd-")
    try:
        output_of([*_IMAGES, "mount", image, root])
        programs = Path(root, "usr/local/bin")
        yield programs / ("etcdutl" if (programs / "etcdutl").exists() else "etcdctl")
    finally:
        with suppress(ServerError, OSError):
            output_of([*_IMAGES, "unmount", "--rm", root])
            Path(root).rmdir()
