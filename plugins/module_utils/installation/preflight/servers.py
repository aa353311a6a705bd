"""Refuses a size that is too small for Kubernetes, and an image on which it cannot be installed."""

from __future__ import annotations

import re
from contextlib import suppress

from ...cluster.zones import zones_of
from ...model.errors import CloudError
from ...model.resources import Image, Role, Size
from ...model.words import count
from ...options.groups import GroupSpec
from ...resources.instance_group.sizes_images import image_of, size_of
from .planned import PlannedCluster, groups_subject

# kubeadm refuses a control-plane server below these.
_CONTROL_PLANE_CORES, _CONTROL_PLANE_MB = 2, 1700
# kubeadm does not check a worker. Below this, the system and Kubernetes' own pods leave nothing for other pods.
_WORKER_MB = 900

_OTHER_SYSTEMS = re.compile(
    r"(?<![a-z])(alma|alpine|amazon|amzn|arch(linux)?(?![a-z])|centos|cirros|coreos|fedora|flatcar|(free|net|open)bsd"
    r"|gentoo|nixos|(open)?suse|oracle|photon|red.?hat|rhel|rocky|sles|talos|windows)"
)
# These have no containerd that Kubernetes can use, or no Python 3.9.
_OLD_RELEASES = re.compile(
    r"ubuntu.*(xenial|bionic|focal)|ubuntu\D{0,10}(1[468]|20)[._-]?04(?!\d)"
    r"|debian.*(stretch|buster|bullseye)|debian[ ._-]?(9|10|11)(?!\d)"
)
_IMAGE_REMEDY = "Choose an image of Ubuntu 22.04 or later, or of Debian 12 or later"


def check_servers(cluster: PlannedCluster) -> None:
    """Check the groups on whose servers Kubernetes may be installed. The catalogue is read only for those."""
    for group in cluster.groups:
        if cluster.is_recorded and not cluster.gets_servers(group):
            continue
        zone = next(iter(zones_of(cluster.state, cluster.file.cluster, group)), "")
        # The groups' own planner reports a size or an image that a new server needs and the cloud does not have.
        with suppress(CloudError):
            _check_size(cluster, group, size_of(cluster.state, group, zone))
        with suppress(CloudError):
            _check_image(cluster, group, image_of(cluster.state, group, zone))


def _check_size(cluster: PlannedCluster, group: GroupSpec, size: Size) -> None:
    if not (size.cores and size.ram_mb):  # the cloud does not say
        return
    has = f"size {size.name} has {count(size.cores, 'CPU')} and {size.ram_mb} MB of memory"
    if group.role is Role.CONTROL_PLANE and (size.cores < _CONTROL_PLANE_CORES or size.ram_mb < _CONTROL_PLANE_MB):
        cause = f"{has}, but kubeadm needs {_CONTROL_PLANE_CORES} CPUs and {_CONTROL_PLANE_MB} MB on the control plane"
        cluster.plan.refuse(groups_subject([group]), cause, "Choose a larger size")
    elif group.role is Role.WORKER and size.ram_mb < _WORKER_MB:
        cause = f"{has}, but a worker needs {_WORKER_MB} MB for the system and for Kubernetes' own pods"
        cluster.plan.refuse(groups_subject([group]), cause, "Choose a size with 2 GB of memory or more")


def _check_image(cluster: PlannedCluster, group: GroupSpec, image: Image) -> None:
    """Judge the image by its name. A name that shows nothing is accepted, and the server itself is checked later."""
    name, subject = image.name.lower(), groups_subject([group])
    if group.role is Role.BASTION:
        return
    if _OLD_RELEASES.search(name):
        cluster.plan.refuse(subject, f"image {image.name} is too old for Kubernetes", _IMAGE_REMEDY)
    elif _OTHER_SYSTEMS.search(name) and not re.search("ubuntu|debian", name):
        cause = f"image {image.name} is neither Debian nor Ubuntu, and Kubernetes is installed only on those"
        cluster.plan.refuse(subject, cause, _IMAGE_REMEDY)
