"""The marks of DigitalOcean's cloud controller and CSI driver."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ...core.evidence import DEFAULT_BALANCER_NAME, Claim, Evidence, Service, Use
from ...core.model import LoadBalancer, Resource, Volume

_TAG = "k8s:"
_CSI_TEXT = "Created by DigitalOcean CSI driver"


class DigitalOceanEvidence(Evidence):
    def claim(self, resource: Resource) -> Claim | None:
        if isinstance(resource, LoadBalancer):
            raw = resource.raw or {}
            users = _clusters([*resource.tags, *(raw.get("tags") or ())])
            if raw.get("tag") and not users:
                return None  # the controller lists its droplets, and never selects them by tag
            # An annotation can give any name, so one with another name may be the controller's too, or a person's.
            made = re.fullmatch(DEFAULT_BALANCER_NAME, resource.name) is not None
            return Claim(cluster=min(users, default=""), made=made, users=users) if made or users else None
        if isinstance(resource, Volume):
            # The driver also tags a person's volume when it attaches it.
            users, made = _clusters(resource.tags), resource.description == _CSI_TEXT
            if made or users:
                return Claim(cluster=min(users, default=""), made=made, users=users, hints=resource.tags)
        return None

    def use(self, service: Service, balancer: LoadBalancer) -> Use | None:
        # Names are unique in an account, but a custom one can also be that of a person's balancer.
        is_named = balancer.name == service.default_balancer_name
        if service.annotations.get("kubernetes.digitalocean.com/load-balancer-id") != balancer.id and not is_named:
            return None
        disowned = service.annotations.get("service.kubernetes.io/do-loadbalancer-disown", "").lower()
        return Use(adopted=disowned in ("true", "t", "1") or not is_named)

    def settings(self, cluster: str, network_id: str) -> dict[str, dict[str, str]]:
        name = cluster.replace(".", ":")  # a tag cannot hold a dot, and a cluster's name cannot hold a colon
        return {
            "controller": {"DO_CLUSTER_ID": name, "DO_CLUSTER_VPC_ID": network_id},
            "csi": {"--do-tag": _TAG + name},
        }


def _clusters(tags: Iterable[str]) -> frozenset[str]:
    return frozenset(tag.removeprefix(_TAG).replace(":", ".") for tag in tags if tag.startswith(_TAG))
