"""Renews certificates with the cluster's certificate authority. It needs no running API server."""

from __future__ import annotations

import time
from typing import Any

from ..files import write_file
from ..kubeadm import local_api
from ..kubeadm.programs import ServerError, configuration_folder
from . import certificate_files
from .certificate_files import KUBELET_CLIENT
from .request import Request, kubeadm

CONTROL_PLANE_FILES = (
    *certificate_files.CONTROL_PLANE,
    *(path.with_suffix(".key") for path in certificate_files.CONTROL_PLANE if path.suffix == ".crt"),
)
KUBELET_SERVING_FILES = (certificate_files.KUBELET_SERVING, certificate_files.KUBELET_SERVING.with_suffix(".key"))


def check_authorities() -> None:
    """Without the key, kubeadm renews nothing and still succeeds."""
    for path in certificate_files.AUTHORITIES:
        if path.exists() and not path.with_suffix(".key").exists():
            raise ServerError(f"{path.with_suffix('.key')} is missing, so no certificate can be renewed. Put it back.")
        if certificate_files.has_expired(path):
            raise ServerError(f"The certificate authority {path} has expired. Rotate it by hand.")


def renew_control_plane(request: Request) -> None:
    check_authorities()
    with configuration_folder(_documents(request)) as (_folder, option):
        kubeadm("certs", "renew", "all", option)


def sign_for_kubelet(request: Request) -> str:
    """Return a client certificate and its key for the kubelet of that node. This runs on a control-plane server."""
    check_authorities()
    with configuration_folder(_documents(request)) as (_folder, option):
        user = ["--org=system:nodes", f"--client-name=system:node:{request.name}"]
        kubeconfig = kubeadm("kubeconfig", "user", *user, option)
    return "".join(certificate_files.embedded(kubeconfig, f"client-{part}-data") for part in ("certificate", "key"))


def store_for_kubelet(pem: str) -> None:
    """The kubelet replaces the link when it renews the certificate, and refuses to replace a plain file."""
    path = KUBELET_CLIENT.with_name(time.strftime("kubelet-client-%Y-%m-%d-%H-%M-%S.pem"))
    write_file(path, pem)
    link = KUBELET_CLIENT.with_name(".kubelet-client-new.pem")
    link.unlink(missing_ok=True)
    link.symlink_to(path)
    link.replace(KUBELET_CLIENT)


def _documents(request: Request) -> list[dict[str, Any]]:
    own = local_api.init_configuration(request.name)
    # Without a version, kubeadm would ask the internet for the newest one.
    version = kubeadm("version", "--output=short").strip()
    cluster = {"apiVersion": own["apiVersion"], "kind": "ClusterConfiguration", "kubernetesVersion": version}
    return [own, {**cluster, **request.certificate_settings}]
