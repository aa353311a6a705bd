"""Starts a control plane of one server from the data and the keys that `unpack` has prepared."""

from __future__ import annotations

import base64
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..backup.contents import KEY_FILES
from ..files import write_file
from ..kubeadm import local_api, progress, tokens
from ..kubeadm.detached import Job
from ..kubeadm.kubeconfigs import with_server
from ..kubeadm.programs import ServerError, as_documents, configuration_folder
from . import leave, record, unpack

_KUBE_PROXY = ("configmap", "kube-proxy", "--namespace=kube-system")


@dataclass(frozen=True)
class Start:
    configuration: Mapping[str, Any]  # kubeadm's InitConfiguration
    etcd_folder: str
    endpoint: str
    certificate_names: Sequence[str]
    stale_nodes: Sequence[str]
    settings: Mapping[str, Any]

    @property
    def name(self) -> str:
        return str(self.configuration["nodeRegistration"]["name"])


def start(job: Job, request: Start) -> None:
    begun = record.read()
    if not (begun and unpack.CONTENTS_FILE.exists()) or progress.has_etcd_data(request.etcd_folder):
        raise ServerError("No backup is ready on this server, or etcd's old data is still in place.")
    contents = json.loads(unpack.CONTENTS_FILE.read_text())
    settings = {**contents["settings"], **request.settings}
    running = {"command": "init", "name": request.name, "settings": settings, "finished": False}
    progress.write_progress(running)
    _write_keys(contents["files"])
    (unpack.data_folder(request.etcd_folder) / "member").rename(Path(request.etcd_folder, "member"))
    unpack.discard(request.etcd_folder)
    documents = [_cluster_document(request, contents["cluster_configuration"]), contents["kubelet_configuration"]]
    write_file(progress.KEPT_CONFIGURATION, as_documents([request.configuration, *documents]))

    # kubeadm always creates a token. This one can be found and deleted.
    with_token = {**request.configuration, "bootstrapTokens": [tokens.token_settings()]}
    with configuration_folder([with_token, *documents]) as (_folder, option):
        # kubeadm uses the keys and the data that it finds. CoreDNS and kube-proxy are part of that data.
        job.call("kubeadm", "init", option, "--skip-token-print", "--skip-phases=addon,show-join-command")
        # kubeadm has recorded the skipped addons as disabled, and no upgrade would update them again.
        job.call("kubeadm", "init", "phase", "upload-config", "kubeadm", option)
        _delete_nodes(job, request)
        if request.name in request.stale_nodes:
            for phase in (("upload-config", "kubelet"), ("mark-control-plane",)):
                job.call("kubeadm", "init", "phase", *phase, option)
    _redirect_kube_proxy(request.endpoint)
    progress.write_progress({**running, "finished": True})
    record.write({**begun, "serves": True})
    with suppress(ServerError):  # the installation that follows deletes it too
        tokens.delete()


def reconnect(job: Job, endpoint: str) -> None:
    """Make a worker's kubelet forget what it has read from the earlier cluster, and use the API's present address."""
    write_file(progress.KUBELET_CONF, with_server(progress.KUBELET_CONF.read_text(), f"https://{endpoint}"))
    job.call("systemctl", "restart", "kubelet")


def _write_keys(files: Mapping[str, str]) -> None:
    texts = {progress.KUBERNETES_FOLDER / name: base64.b64decode(files[name]).decode() for name in KEY_FILES}
    key = progress.ENCRYPTION_FILE
    if key.exists() and key.read_text() != texts[key]:
        key.replace(key.with_suffix(".before-restore"))  # the data that was set aside needs it
    for path, text in texts.items():
        write_file(path, text, 0o644 if path.suffix == ".crt" else 0o600)


def _cluster_document(request: Start, saved: Mapping[str, Any]) -> dict[str, Any]:
    api_server = {**(saved.get("apiServer") or {}), "certSANs": list(request.certificate_names)}
    return {**saved, "controlPlaneEndpoint": request.endpoint, "apiServer": api_server}


def _delete_nodes(job: Job, request: Start) -> None:
    """Their pods go too. Otherwise they would count as running, and kubeadm would look for etcd members in them."""
    is_own_stale = request.name in request.stale_nodes
    if is_own_stale:
        job.call("systemctl", "stop", "kubelet")  # it registers a Node only when it starts
    for name in request.stale_nodes:
        local_api.delete(f"/api/v1/nodes/{name}")
        kubectl("delete", "pods", "--all-namespaces", f"--field-selector=spec.nodeName={name}", "--force", "--wait=0")
    if is_own_stale:
        leave.forget_pod_range(job)  # the kubelet has run the earlier Node's pods while kubeadm was at work
        job.call("systemctl", "start", "kubelet")


def _redirect_kube_proxy(endpoint: str) -> None:
    found = kubectl("get", *_KUBE_PROXY, "--ignore-not-found", "--output=json")
    old = json.loads(found)["data"].get("kubeconfig.conf", "") if found else ""
    if (new := with_server(old, f"https://{endpoint}")) != old:
        kubectl("patch", *_KUBE_PROXY, f"--patch={json.dumps({'data': {'kubeconfig.conf': new}})}")
        kubectl("delete", "pods", "--namespace=kube-system", "--selector=k8s-app=kube-proxy", "--wait=0")


def kubectl(*arguments: str) -> str:
    return local_api.kubectl("--request-timeout=60s", *arguments)
