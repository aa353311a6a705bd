"""Reads the marks of DigitalOcean's cloud-controller-manager (CCM) and CSI driver."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ...model.addons import ClusterFacts
from ...model.ccm import DEFAULT_BALANCER_NAME, CcmConventions, CcmOwner, Service, ServiceSettings
from ...model.resources import Firewall, LoadBalancer, Resource, Server, Volume
from ..replies import NO_BACKENDS_SHOWN

_TAG = "k8s:"
# The CCM's firewall can have any name. This is the start of the name that it has in DigitalOcean's own clusters.
_FIREWALL = "k8s-public-access-"
_CSI_TEXT = "Created by DigitalOcean CSI driver"


class DigitalOceanCcm(CcmConventions):
    """The CCM and the CSI driver write the cluster's name in a tag, but only if they are configured to."""

    def owner_of(self, resource: Resource) -> CcmOwner | None:
        if isinstance(resource, LoadBalancer):
            return _load_balancer_owner(resource)
        if isinstance(resource, Volume):
            return _volume_owner(resource)
        if isinstance(resource, Firewall) and resource.name.startswith(_FIREWALL):
            return CcmOwner(cluster=resource.name.removeprefix(_FIREWALL))
        return None

    def clusters_of_node(self, server: Server) -> frozenset[str]:
        return _clusters(server.tags) - {"worker"}  # k8s:worker is a role, and not a cluster

    def selects(self, firewall: Firewall, server: Server) -> bool:
        raw = firewall.raw or {}
        tags = {*server.tags, *((server.raw or {}).get("tags") or ())}
        is_listed = server.id in map(str, raw.get("droplet_ids") or ())
        return is_listed or not tags.isdisjoint(raw.get("tags") or ())

    def service_settings(self, service: Service, balancer: LoadBalancer) -> ServiceSettings | None:
        custom = service.annotations.get("service.beta.kubernetes.io/do-loadbalancer-name")
        is_named = balancer.name in (service.default_balancer_name, custom)
        if service.annotations.get("kubernetes.digitalocean.com/load-balancer-id") != balancer.id and not is_named:
            return None
        disowned = service.annotations.get("service.kubernetes.io/do-loadbalancer-disown", "").lower()
        return ServiceSettings(adopted=disowned in ("true", "t", "1") or not is_named)

    def settings(self, cluster: ClusterFacts) -> dict[str, dict[str, str]]:
        name = cluster.name.replace(".", ":")  # a tag cannot hold a dot, and a cluster's name cannot hold a colon
        return {
            # The CCM's default type sends traffic to the droplets' public side, where the firewall drops it.
            "controller": {
                "DO_CLUSTER_ID": name,
                "DO_CLUSTER_VPC_ID": cluster.network_id,
                "DEFAULT_LB_TYPE": "REGIONAL",
            },
            "csi": {"--do-tag": _TAG + name},
        }


def _load_balancer_owner(balancer: LoadBalancer) -> CcmOwner | None:
    raw = balancer.raw or {}
    users = _clusters([*balancer.tags, *(raw.get("tags") or ())])
    if raw.get("tag") and not users:
        return None  # the CCM lists the droplets one by one, and never selects them by a tag
    # An annotation can give any name, so a load balancer with another name may be the CCM's or a person's.
    created_by_kubernetes = re.fullmatch(DEFAULT_BALANCER_NAME, balancer.name) is not None
    if not created_by_kubernetes and not users:
        return None
    shows_backends = not raw or (raw.get("droplet_ids") is not None and bool(raw.get("forwarding_rules")))
    ambiguity = "" if shows_backends else NO_BACKENDS_SHOWN
    return CcmOwner(
        cluster=min(users, default=""), created_by_kubernetes=created_by_kubernetes, users=users, ambiguity=ambiguity
    )


def _volume_owner(volume: Volume) -> CcmOwner | None:
    # The driver also tags a person's volume when it attaches it, so only the description shows who created it.
    created_by_kubernetes = volume.description == _CSI_TEXT
    users = _clusters(volume.tags)
    if not created_by_kubernetes and not users:
        return None
    return CcmOwner(
        cluster=min(users, default=""), created_by_kubernetes=created_by_kubernetes, users=users, other_tags=volume.tags
    )


def _clusters(tags: Iterable[str]) -> frozenset[str]:
    """Return the cluster names in the tags of the form k8s:NAME."""
    return frozenset(tag.removeprefix(_TAG).replace(":", ".") for tag in tags if tag.startswith(_TAG))
