"""Reads kops' marks on DigitalOcean. They are tags, in which the dots of a cluster's name are dashes."""

from __future__ import annotations

from ...model import kops
from ...model.kops import EtcdMemberName, KopsMarks, KopsMember
from ...model.resources import LoadBalancer, Resource, Role, Server, Volume

_CONTROL_PLANE = "KubernetesCluster-Master:"


class DigitalOceanKops(KopsMarks):
    def cluster(self, resource: Resource) -> str:
        if isinstance(resource, LoadBalancer):
            spelling = kops.value_after(_CONTROL_PLANE, [(resource.raw or {}).get("tag") or ""])
            return spelling if resource.name == f"api-{spelling}" else ""
        spelling = kops.value_after("KubernetesCluster:", resource.tags)
        if isinstance(resource, Server) and spelling:
            # A droplet's name ends with the cluster's real name, which tells a.b from a-b.
            ending = resource.name[-len(spelling) :]
            return ending if resource.name.endswith(f".{ending}") and self.spelling(ending) == spelling else spelling
        return spelling if isinstance(resource, Volume) else ""

    def spelling(self, cluster: str) -> str:
        return cluster.replace(".", "-")

    def member(self, server: Server) -> KopsMember:
        role = kops.role(kops.value_after("kops-instance-role:", server.tags))
        return KopsMember(
            group=kops.value_after("kops-instancegroup:", server.tags),
            role=Role.CONTROL_PLANE if kops.value_after(_CONTROL_PLANE, server.tags) else role,
        )

    def etcd_member(self, volume: Volume) -> EtcdMemberName | None:
        etcd, _colon, name = kops.value_after("etcdCluster-", volume.tags).partition(":")
        return EtcdMemberName(etcd, name or kops.value_after("k8s-index:", volume.tags)) if etcd else None
