"""Makes the release of the pod network from upstream's chart and our values."""

from __future__ import annotations

import ipaddress
from typing import Any

from ...model.addons import ClusterFacts, Release, Upstream
from ...model.errors import CloudError
from ...options.kubernetes import KubernetesSpec, merged

VERSIONS = {"flannel": "v0.28.9", "cilium": "1.19.6"}
TUNNEL_PORT = 8472  # UDP

_FLANNEL = Upstream(
    "flannel",
    "https://github.com/flannel-io/flannel/releases/download/{version}/flannel.tgz",
    index_url="https://flannel-io.github.io/flannel/index.yaml",
)
_CILIUM = Upstream(
    "cilium",
    "https://helm.cilium.io/cilium-{version}.tgz",
    {"1.19.6": "21c43cf53841f9ab0375047d95aa4c64051ea52bbd2c679416e6408f5f1c9179"},
    "https://helm.cilium.io/index.yaml",
)
_FLANNEL_NAMESPACE = "kube-flannel"


def pod_network_release(spec: KubernetesSpec, cluster: ClusterFacts, version: str) -> Release:
    return (_flannel if spec.pod_network == "flannel" else _cilium)(spec, cluster, version)


def _flannel(spec: KubernetesSpec, cluster: ClusterFacts, version: str) -> Release:
    ours = {
        "podCidr": spec.pod_cidr,
        "flannel": {
            "backend": "vxlan",
            "backendPort": TUNNEL_PORT,
            "args": ["--ip-masq", "--kube-subnet-mgr", _interface_flag(cluster)],
        },
    }
    values = merged(ours, spec.pod_network_values)
    # A user's list replaces ours. Without a flag for it, flannel would take the interface with the default route.
    args = values["flannel"].get("args") if isinstance(values["flannel"], dict) else None
    if isinstance(args, list) and not any(str(flag).lstrip("-").startswith("iface") for flag in args):
        args.append(_interface_flag(cluster))
    metadata = {"name": _FLANNEL_NAMESPACE, "labels": {"pod-security.kubernetes.io/enforce": "privileged"}}
    return Release(
        name="flannel",
        namespace=_FLANNEL_NAMESPACE,
        version=version,
        chart=_FLANNEL.at(version),
        values=values,
        objects=({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata},),
    )


def _interface_flag(cluster: ClusterFacts) -> str:
    """Return flannel's flag for the private interface. It goes by the address, since names differ between servers."""
    if cluster.cidr:
        return f"--iface-regex={address_pattern(cluster.cidr)}"
    if cluster.interface:
        return f"--iface={cluster.interface}"
    remedy = "Give the cluster's network.cidr, or the name of the interface"
    raise CloudError("Addon flannel", "the servers' private interface is not known", remedy)


def address_pattern(cidr: str) -> str:
    """Return a regular expression that matches exactly the IPv4 addresses in the range."""
    network = ipaddress.IPv4Network(cidr, strict=False)
    parts = []
    for first, last in zip(network.network_address.packed, network.broadcast_address.packed, strict=True):
        if first == last:
            parts.append(str(first))
        else:
            parts.append("[0-9]+" if last - first == 255 else f"({'|'.join(map(str, range(first, last + 1)))})")
    return "^" + r"\.".join(parts) + "$"


def _cilium(spec: KubernetesSpec, cluster: ClusterFacts, version: str) -> Release:
    # Cilium's tunnels connect the Nodes' internal addresses, which are the private ones. So it needs no interface.
    ours: dict[str, Any] = {
        "ipam": {"mode": "kubernetes"},  # each Node's part of pod_cidr, and not Cilium's own 10.0.0.0/8
        "routingMode": "tunnel",
        "tunnelProtocol": "vxlan",
        "tunnelPort": TUNNEL_PORT,
        "operator": {"replicas": 1},  # a second one would never start on a cluster with one Node
    }
    if cluster.api_host:
        ours |= {"k8sServiceHost": cluster.api_host, "k8sServicePort": cluster.api_port}
    values = merged(ours, spec.pod_network_values)
    return Release(name="cilium", version=version, chart=_CILIUM.at(version), values=values)
