"""Names the keys that cannot change in place. It does no I/O."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from .request import value_at

# Each key has kubeadm's default.
_KUBEADM = {
    "clusterName": "kubernetes",
    "certificatesDir": "/etc/kubernetes/pki",
    "encryptionAlgorithm": "RSA-2048",
    "networking.dnsDomain": "cluster.local",
    "etcd.external": None,
    "etcd.local.dataDir": "/var/lib/etcd",
    "etcd.local.imageTag": None,
    "dns.disabled": None,
    "proxy.disabled": None,
}
_FLAGS = {
    "etcd": ("etcd.local", "data-dir wal-dir name initial-advertise-peer-urls force-new-cluster"),
    "kube-apiserver": (
        "apiServer",
        "advertise-address secure-port etcd-servers etcd-prefix encryption-provider-config service-cluster-ip-range",
    ),
    "kube-controller-manager": ("controllerManager", "cluster-cidr node-cidr-mask-size node-cidr-mask-size-ipv4"),
}
_KUBELET = {"cgroupDriver": "", "staticPodPath": "", "cpuManagerPolicy": "none", "memoryManagerPolicy": "None"}
_CONTAINERD = ("root", "state", "snapshotter", "SystemdCgroup")


def in_kubeadm(have: Mapping[str, Any], want: Mapping[str, Any]) -> list[str]:
    return [
        f"kubeadm.{path}"
        for path, default in _KUBEADM.items()
        if (value_at(have, path) or default) != (value_at(want, path) or default)
    ]


def in_manifest(name: str, have: str, want: str) -> list[str]:
    section, flags = _FLAGS.get(name, ("", ""))
    changed = [flag for flag in flags.split() if _differs(rf"^ *- --{flag}=(.*)", have, want)]
    return [f"kubeadm.{section}.extraArgs[{flag}]" for flag in changed]


def in_kubelet(have: str, want: str) -> list[str]:
    return [f"kubelet.{key}" for key, default in _KUBELET.items() if _differs(rf"^{key}: (.*)", have, want, default)]


def in_containerd(have: str, want: str) -> list[str]:
    return [f"containerd ({key})" for key in _CONTAINERD if _differs(rf"^{key} = (.*)", have, want)]


def _differs(pattern: str, have: str, want: str, default: str = "") -> bool:
    before, after = (set(re.findall(pattern, text, re.MULTILINE)) or {default} for text in (have, want))
    return before != after
