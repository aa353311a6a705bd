"""Reads kops' marks on OpenStack: the metadata of servers and volumes, and the name of the API load balancer."""

from __future__ import annotations

from ...model import kops
from ...model.kops import EtcdMemberName, KopsMarks, KopsMember
from ...model.resources import LoadBalancer, Resource, Server, Volume
from .fields import metadata_of

_ETCD = "k8s.io/etcd/"


class OpenStackKops(KopsMarks):
    def cluster(self, resource: Resource) -> str:
        metadata = _metadata(resource)
        if isinstance(resource, Server):
            # Other tools write these two keys as well.
            names = {metadata[key] for key in ("k8s", "KubernetesCluster") if metadata.get(key)}
            by_kops = {"k8s", "KubernetesCluster"} <= metadata.keys() or any(key.startswith("Kops") for key in metadata)
            return names.pop() if by_kops and len(names) == 1 else ""
        if isinstance(resource, Volume) and any(key.startswith(_ETCD) for key in metadata):
            return metadata.get("KubernetesCluster", "")
        return ""

    def named_for(self, resource: Resource) -> str:
        is_api = isinstance(resource, LoadBalancer) and resource.name.startswith("api.")
        return resource.name.removeprefix("api.") if is_api else ""

    def member(self, server: Server) -> KopsMember:
        metadata = _metadata(server)
        counters = {key: metadata.get(key, "") for key in ("cluster_generation", "ig_generation")}
        return KopsMember(
            group=metadata.get("KopsInstanceGroup", ""),
            role=kops.role(metadata.get("KopsRole", "")),
            generations={key: int(value) for key, value in counters.items() if value.isdecimal()},
        )

    def etcd_member(self, volume: Volume) -> EtcdMemberName | None:
        marks = [(key, value) for key, value in _metadata(volume).items() if key.startswith(_ETCD)]
        if len(marks) != 1:
            return None
        key, members = marks[0]
        return EtcdMemberName(key.removeprefix(_ETCD), members.partition("/")[0])


def _metadata(resource: Resource) -> dict[str, str]:
    return metadata_of(resource.raw) if isinstance(resource, Server | Volume) else {}
