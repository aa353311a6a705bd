"""Finds the certificates that kubeadm and the kubelet keep on a server."""

from __future__ import annotations

import base64
import re
import time
from pathlib import Path
from typing import Any

from ..kubeadm.progress import KUBELET_FOLDER, KUBERNETES_FOLDER
from . import x509

PKI = KUBERNETES_FOLDER / "pki"
API_SERVER, ETCD_PEER = PKI / "apiserver.crt", PKI / "etcd/peer.crt"
KUBELET_CLIENT = KUBELET_FOLDER / "pki/kubelet-client-current.pem"
KUBELET_SERVING = KUBELET_FOLDER / "pki/kubelet.crt"
AUTHORITIES = tuple(PKI / f"{name}.crt" for name in ("ca", "front-proxy-ca", "etcd/ca"))
_SIGNED = (
    *("apiserver", "apiserver-kubelet-client", "apiserver-etcd-client", "front-proxy-client"),
    *("etcd/server", "etcd/peer", "etcd/healthcheck-client"),
)
_KUBECONFIGS = ("admin.conf", "super-admin.conf", "controller-manager.conf", "scheduler.conf")
CONTROL_PLANE = (*(PKI / f"{name}.crt" for name in _SIGNED), *(KUBERNETES_FOLDER / name for name in _KUBECONFIGS))
_KINDS = {
    "authority": AUTHORITIES,
    "control_plane": CONTROL_PLANE,
    "kubelet_client": (KUBELET_CLIENT,),
    "kubelet_serving": (KUBELET_SERVING,),
}


def read(path: Path) -> x509.Certificate | None:
    """Return the certificate in a PEM file, or the client's certificate in a kubeconfig."""
    try:
        text = path.read_text(encoding="utf-8")
        return x509.parse(embedded(text, "client-certificate-data") if path.suffix == ".conf" else text)
    except (OSError, ValueError):
        return None


def embedded(kubeconfig: str, key: str) -> str:
    found = re.search(rf"{key}: *(\S+)", kubeconfig)
    return base64.b64decode(found[1]).decode() if found else ""


def has_expired(*paths: Path) -> bool:
    return any(certificate.ends <= time.time() for certificate in map(read, paths) if certificate)


def dates() -> list[dict[str, Any]]:
    """Return `certificates` for the module node_info. The server's own clock decides how much time is left."""
    now = int(time.time())
    return [
        {"name": str(path), "kind": kind, "starts": found.starts, "ends": found.ends, "seconds_left": found.ends - now}
        for kind, paths in _KINDS.items()
        for path in paths
        if (found := read(path))
    ]


def api_server_names() -> list[str]:
    certificate = read(API_SERVER)
    return sorted(certificate.names) if certificate else []
