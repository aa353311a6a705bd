"""Reads kops' marks on Scaleway, which are tags."""

from __future__ import annotations

from ...model import kops
from ...model.kops import EtcdMemberName, KopsMarks, KopsMember
from ...model.resources import Resource, Server, Volume

_PREFIX = "noprefix=kops.k8s.io/"


class ScalewayKops(KopsMarks):
    shows_image = False  # a server shows the title of the image's build, and not the label

    def cluster(self, resource: Resource) -> str:
        return _tag(resource, "cluster")

    def member(self, server: Server) -> KopsMember:
        return KopsMember(
            group=_tag(server, "instance-group"),
            role=kops.role(_tag(server, "role")),
            needs_update=f"{_PREFIX}needs-update" in server.tags,
        )

    def etcd_member(self, volume: Volume) -> EtcdMemberName | None:
        etcd = _tag(volume, "etcd")
        name, found, _cluster = volume.name.partition(f".etcd-{etcd}.")
        return EtcdMemberName(etcd, name if found else _tag(volume, "instance-group")) if etcd else None


def _tag(resource: Resource, key: str) -> str:
    return kops.value_after(f"{_PREFIX}{key}=", resource.tags)
