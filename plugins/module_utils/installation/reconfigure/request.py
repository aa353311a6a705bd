"""Joins a node's planned change with the cluster file's overrides, for the module node_configuration."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ...on_server.reconfigure.request import PAUSE_IMAGE
from ...options.kubernetes import KubernetesSpec
from ..host import containerd
from ..kubeadm import configuration

_FOR_CERTIFICATES = ("certificateValidityPeriod", "encryptionAlgorithm")
_NOT_SECRET = ("name",)  # the name of a flag or a volume helps to find the mistake


def node_request(node: Mapping[str, Any], spec: KubernetesSpec) -> dict[str, Any]:
    """Return the fields of a Request. For a recovery, `node` has only a name."""
    changes = node.get("changes", ())
    documents = [configuration.with_overrides(document, spec) for document in node.get("documents", ())]
    for document in documents:
        if document["kind"] == "ClusterConfiguration":
            document["kubernetesVersion"] = f"v{node['version']}"
    has_host_changes = "host" in changes
    return {
        **{key: node[key] for key in ("name", "is_control_plane", "changes", "uploads", "renewals") if key in node},
        "checksums": {key: value for key, value in configuration.cluster_settings(spec).items() if key in changes},
        "documents": documents,
        "certificate_settings": {key: spec.kubeadm[key] for key in _FOR_CERTIFICATES if key in spec.kubeadm},
        "containerd": containerd.config_toml(spec, PAUSE_IMAGE) if has_host_changes else "",
        "registry_files": list(containerd.registry_files(spec)) if has_host_changes else [],
        "override_values": sorted(set(_texts([spec.kubeadm, spec.kubelet, spec.kube_proxy, spec.containerd]))),
    }


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        yield from _texts([item for key, item in value.items() if key not in _NOT_SECRET])
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
