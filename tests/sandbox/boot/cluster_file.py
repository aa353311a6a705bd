"""The cluster file that a booting sandbox offers."""

import json
from pathlib import Path

from tests.sandbox.boot.description import MIRROR_NAME, OPERATOR_RANGE
from tests.sandbox.boot.image import KUBERNETES_VERSIONS, WEB_IMAGE

# The region, the size, the image, the user, and what else each group needs.
CLOUDS = {
    "openstack": ("RegionOne", "m1.medium", "ubuntu", "ubuntu", "\n    public_ip: true"),
    "digitalocean": ("fra1", "s-2vcpu-4gb", "ubuntu-24-04-x64", "root", ""),
    "scaleway": ("fr-par", "PLAY2-NANO", "ubuntu_noble", "root", "\n    root_volume_gb: 20"),
}


def cluster_file(provider: str, key: Path) -> str:
    region, size, image, user, more = CLOUDS[provider]
    return f"""\
# versions: {KUBERNETES_VERSIONS[0]} {KUBERNETES_VERSIONS[-1]}
# image: {WEB_IMAGE}
slipway_cluster: shop
slipway_provider: {provider}
slipway_region: {region}
slipway_network:
  cidr: 10.6.0.0/24
slipway_api:
  allowed_cidrs: [{OPERATOR_RANGE}]
slipway_ssh:
  user: {user}
  public_key: {key.with_suffix(".pub").read_text().strip()}
  private_key_file: {json.dumps(str(key))}
  allowed_cidrs: [{OPERATOR_RANGE}]
slipway_groups:
  - name: cp
    role: control_plane
    count: 1
    size: {size}
    image: {image}{more}
  - name: workers
    role: worker
    count: 2
    size: {size}
    image: {image}{more}
slipway_kubernetes:
  version: "{KUBERNETES_VERSIONS[-1]}"
  # Only the lab needs the keys below. It has no internet, and its servers share the machine's kernel.
  mirror:
    binaries: http://{MIRROR_NAME}
    images: http://{MIRROR_NAME}:5000
    charts: http://{MIRROR_NAME}/charts
  kubelet:
    featureGates: {{KubeletInUserNamespace: true}}
  kube_proxy:
    conntrack: {{maxPerCore: 0}}
  containerd:
    plugins:
      io.containerd.grpc.v1.cri: {{restrict_oom_score_adj: true}}
"""
