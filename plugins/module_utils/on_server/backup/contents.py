"""Collects what a backup holds besides etcd's snapshot. docs/reference/backup-format.md describes the keys."""

from __future__ import annotations

import base64
import hashlib
import re
import time
from typing import Any

from ..kubeadm import local_api, progress, static_pods
from ..kubeadm.programs import ServerError

# kubeadm makes all other certificates again from these.
KEY_FILES = (
    *("pki/ca.crt", "pki/ca.key", "pki/front-proxy-ca.crt", "pki/front-proxy-ca.key"),
    *("pki/etcd/ca.crt", "pki/etcd/ca.key", "pki/sa.pub", "pki/sa.key", "encryption/config.yaml"),
)


def collect() -> dict[str, Any]:
    """Call this before the snapshot is taken, so that every Node that it lists had joined by then."""
    return {
        "created": int(time.time()),
        "nodes": sorted(local_api.node_uids()),
        "authority": hashlib.sha256(progress.CA_FILE.read_bytes()).hexdigest(),
        "files": {name: _encoded(name) for name in KEY_FILES},
        "cluster_configuration": local_api.as_data(local_api.cluster_configuration()),
        "kubelet_configuration": local_api.as_data(local_api.config_map("kubelet-config")["kubelet"]),
        "etcd_image_tag": _etcd_image_tag(),
        "pod_network": local_api.pod_network(),
        "settings": progress.read_progress().get("settings", {}),
    }


def _etcd_image_tag() -> str:
    found = re.search(r"(?m)^ *image: .*/etcd:(\S+)", static_pods.manifest(static_pods.ETCD) or "")
    return found[1] if found else ""


def _encoded(name: str) -> str:
    path = progress.KUBERNETES_FOLDER / name
    if not path.exists():
        raise ServerError(f"{path} is missing, and a restore needs it. Copy it from another control-plane server.")
    return base64.b64encode(path.read_bytes()).decode()
