"""The marks of Scaleway's cloud controller and CSI driver."""

from __future__ import annotations

import re

from ...model.ccm import CcmConventions, CcmOwner, Service, ServiceSettings
from ...model.resources import UUID, Listener, LoadBalancer, Resource, Volume
from ..replies import NO_BACKENDS_SHOWN

_CONTROLLER_TAG = "managed-by-scaleway-cloud-controller-manager"
_CLUSTER_TAG = "cluster="
_ANNOTATION = "service.beta.kubernetes.io/scw-loadbalancer-"
# Neither program adds a separator to its prefix, so people end theirs with one.
_PREFIX = r"(?P<cluster>.*?)[-_]?"


class ScalewayCcm(CcmConventions):
    def owner_of(self, resource: Resource) -> CcmOwner | None:
        if isinstance(resource, LoadBalancer) and _CONTROLLER_TAG in resource.tags:
            named = re.fullmatch(_PREFIX + UUID, resource.name)
            users = frozenset(tag.removeprefix(_CLUSTER_TAG) for tag in resource.tags if tag.startswith(_CLUSTER_TAG))
            return CcmOwner(
                cluster=min(users) if users else named["cluster"] if named else "",
                made=named is not None,  # the controller itself does not delete one that was renamed
                users=users,
                other_tags=resource.tags - {_CONTROLLER_TAG},
                ambiguity=NO_BACKENDS_SHOWN if any(map(_hides_backends, resource.listeners)) else "",
            )
        if isinstance(resource, Volume) and (named := re.fullmatch(f"{_PREFIX}pvc-{UUID}", resource.name)):
            return CcmOwner(cluster=named["cluster"])
        return None

    def subnets_of(self, balancer: LoadBalancer) -> frozenset[str]:
        return frozenset(filter(None, [balancer.subnet_id, *balancer.subnet_ids]))

    def service_settings(self, service: Service, balancer: LoadBalancer) -> ServiceSettings | None:
        is_named = bool(service.uid) and balancer.name.endswith(service.uid)
        if service.annotations.get(f"{_ANNOTATION}id", "").rpartition("/")[2] != balancer.id and not is_named:
            return None
        external = service.annotations.get(f"{_ANNOTATION}externally-managed", "").lower() in ("true", "t", "1")
        reserved = service.requested_address or service.annotations.get(f"{_ANNOTATION}ip-ids")
        return ServiceSettings(adopted=external or not is_named, keeps_address=bool(reserved))

    def settings(self, cluster: str, network_id: str) -> dict[str, dict[str, str]]:
        return {
            "controller": {
                "SCW_CCM_PREFIX": f"{cluster}_",
                "SCW_CCM_TAGS": _CLUSTER_TAG + cluster,
                "PN_ID": network_id,
            },
            "csi": {"--prefix": f"{cluster}_"},
        }


def _hides_backends(listener: Listener) -> bool:
    return listener.raw is not None and listener.raw.get("pool") is None
