"""The marks of DigitalOcean's cloud controller and CSI driver."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ...model.ccm import DEFAULT_BALANCER_NAME, CcmConventions, CcmOwner, Service, ServiceSettings
from ...model.resources import Firewall, LoadBalancer, Resource, Server, Volume
from ..replies import NO_BACKENDS_SHOWN

_TAG = "k8s:"
# The controller takes any name for its firewall. This is the one that DigitalOcean gives it in its own clusters.
_FIREWALL = "k8s-public-access-"
_CSI_TEXT = "Created by DigitalOcean CSI driver"


class DigitalOceanCcm(CcmConventions):
    def owner_of(self, resource: Resource) -> CcmOwner | None:
        if isinstance(resource, LoadBalancer):
            raw = resource.raw or {}
            users = _clusters([*resource.tags, *(raw.get("tags") or ())])
            if raw.get("tag") and not users:
                return None  # the controller lists its droplets, and never selects them by tag
            # An annotation can give any name, so one with another name may be the controller's too, or a person's.
            made = re.fullmatch(DEFAULT_BALANCER_NAME, resource.name) is not None
            is_whole = not raw or (raw.get("droplet_ids") is not None and bool(raw.get("forwarding_rules")))
            ambiguity = "" if is_whole else NO_BACKENDS_SHOWN
            return (
                CcmOwner(cluster=min(users, default=""), made=made, users=users, ambiguity=ambiguity)
                if made or users
                else None
            )
        if isinstance(resource, Volume):
            # The driver also tags a person's volume when it attaches it.
            users, made = _clusters(resource.tags), resource.description == _CSI_TEXT
            if made or users:
                return CcmOwner(cluster=min(users, default=""), made=made, users=users, other_tags=resource.tags)
        if isinstance(resource, Firewall) and resource.name.startswith(_FIREWALL):
            return CcmOwner(cluster=resource.name.removeprefix(_FIREWALL))
        return None

    def clusters_of_node(self, server: Server) -> frozenset[str]:
        return _clusters(server.tags) - {"worker"}

    def selects(self, firewall: Firewall, server: Server) -> bool:
        raw = firewall.raw or {}
        tags = {*server.tags, *((server.raw or {}).get("tags") or ())}
        return server.id in map(str, raw.get("droplet_ids") or ()) or not tags.isdisjoint(raw.get("tags") or ())

    def service_settings(self, service: Service, balancer: LoadBalancer) -> ServiceSettings | None:
        custom = service.annotations.get("service.beta.kubernetes.io/do-loadbalancer-name")
        is_named = balancer.name in (service.default_balancer_name, custom)
        if service.annotations.get("kubernetes.digitalocean.com/load-balancer-id") != balancer.id and not is_named:
            return None
        disowned = service.annotations.get("service.kubernetes.io/do-loadbalancer-disown", "").lower()
        return ServiceSettings(adopted=disowned in ("true", "t", "1") or not is_named)

    def settings(self, cluster: str, network_id: str) -> dict[str, dict[str, str]]:
        name = cluster.replace(".", ":")  # a tag cannot hold a dot, and a cluster's name cannot hold a colon
        return {
            "controller": {"DO_CLUSTER_ID": name, "DO_CLUSTER_VPC_ID": network_id},
            "csi": {"--do-tag": _TAG + name},
        }


def _clusters(tags: Iterable[str]) -> frozenset[str]:
    return frozenset(tag.removeprefix(_TAG).replace(":", ".") for tag in tags if tag.startswith(_TAG))
