"""Writes the text of the files that systemd reads on a node."""

from __future__ import annotations

from collections.abc import Sequence

# The role's script activate.sh applies these two without a reboot.
KERNEL_FILES = {
    "/etc/modules-load.d/slipway-kubernetes.conf": "overlay\nbr_netfilter\n",
    # The name comes after 99-sysctl.conf, in which some images turn forwarding off.
    "/etc/sysctl.d/zz-slipway-kubernetes.conf": (
        "net.ipv4.ip_forward = 1\nnet.bridge.bridge-nf-call-iptables = 1\nnet.bridge.bridge-nf-call-ip6tables = 1\n"
    ),
}

# By default, systemd-networkd deletes the pod network's routes and rules when it restarts, as it does in an upgrade.
# It reads this file at that restart, so the role does not restart it.
NETWORKD_FILES = {
    "/etc/systemd/networkd.conf.d/slipway-kubernetes.conf": (
        "[Network]\nManageForeignRoutes=no\nManageForeignRoutingPolicyRules=no\n"
    ),
}

_KUBELET = """\
[Unit]
Description=The Kubernetes node agent
Wants=network-online.target containerd.service
After=network-online.target containerd.service
StartLimitIntervalSec=0
# kubeadm writes this file, and then starts the kubelet.
ConditionPathExists=/var/lib/kubelet/config.yaml
{mounts}
[Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
EnvironmentFile=-/etc/default/kubelet
ExecStart=/usr/local/bin/kubelet --config=/var/lib/kubelet/config.yaml --kubeconfig=/etc/kubernetes/kubelet.conf \\
    --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS
Restart=always
RestartSec=5

[Install]
WantedBy=multi-user.target
"""


def unit_files(mounts: Sequence[str]) -> dict[str, str]:
    """Return the kubelet's unit and the addition to containerd's, by their paths."""
    needed = "".join(f"RequiresMountsFor={_quoted(path)}\n" for path in sorted(mounts))
    return {
        "/etc/systemd/system/kubelet.service": _KUBELET.format(mounts=needed),
        "/etc/systemd/system/containerd.service.d/slipway-mounts.conf": needed and f"[Unit]\n{needed}",
    }


def _quoted(path: str) -> str:
    escaped = path.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    return f'"{escaped}"'
