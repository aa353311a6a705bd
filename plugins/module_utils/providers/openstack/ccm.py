"""Reads the marks of OpenStack's cloud-controller-manager (CCM), its ingress controller and the Cinder CSI driver."""

from __future__ import annotations

import re

from ...engine.http_client import Json
from ...model.addons import ClusterFacts
from ...model.ccm import DEFAULT_BALANCER_NAME, CcmConventions, CcmOwner, Service, ServiceSettings
from ...model.resources import UUID, Firewall, FloatingIP, LoadBalancer, Resource, Server, Volume
from .fields import metadata_of, project_of

_MAX_NAME = 255
_PREFIX = "kube_service_"
_ANNOTATION = "loadbalancer.openstack.org/"
# A cluster's name may have underscores, but a namespace and a Service may not. So a name splits in only one way.
_LABEL = r"[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?"
_CLUSTER, _NAMESPACE, _SERVICE = r"(?P<cluster>.*)", rf"(?P<namespace>{_LABEL})", rf"(?P<name>{_LABEL})"
_INGRESS = r"(?P<name>[a-z0-9](?:[-.a-z0-9]*[a-z0-9])?)"

_SERVICE_NAME = rf"{_PREFIX}{_CLUSTER}_{_NAMESPACE}_{_SERVICE}"
_PART_NAME = rf"(?:listener|pool)_[0-9]+_{_PREFIX}"
_SERVICE_TEXT = rf"Kubernetes external service {_NAMESPACE}/{_SERVICE} from cluster {_CLUSTER}"
_SERVICE_GROUP_TEXT = rf"Security Group for {_NAMESPACE}/{_SERVICE} Service LoadBalancer in cluster {_CLUSTER}"
_INGRESS_NAME = rf"kube_ingress_{_CLUSTER}_{_NAMESPACE}_{_INGRESS}"
_INGRESS_TEXT = (
    rf"Kubernetes [Ii]ngress {_INGRESS} in namespace {_NAMESPACE} from cluster (?P<cluster>.*?)(?:, version: \w*)?"
)
_INGRESS_GROUP_TEXT = rf"Security group created for Ingress {_NAMESPACE}/{_INGRESS} from cluster {_CLUSTER}"
_NODE_KEY = "kubernetes.io-cluster-"
_CSI_KEY = "cinder.csi.openstack.org/cluster"
_CSI_TEXT = "Created by OpenStack Cinder CSI driver"


class OpenStackCcm(CcmConventions):
    """The controllers always write the cluster's name in names and descriptions, but it may be a default name."""

    balancers_name_their_cluster = True
    marks_floating_ips = True

    def owner_of(self, resource: Resource) -> CcmOwner | None:
        match resource:
            case LoadBalancer():
                return _owner_of_ingress_balancer(resource) or _owner_of_service_balancer(resource)
            case FloatingIP():
                return _owner_of_floating_ip(resource)
            case Firewall():
                return _owner_of_security_group(resource)
            case Volume():
                return _owner_of_volume(resource)
        return None

    def subnets_of(self, balancer: LoadBalancer) -> frozenset[str]:
        listeners = (*balancer.listeners, *balancer.service_listeners)
        members = [member for listener in listeners if listener.raw for member in listener.raw.members]
        return frozenset(filter(None, [balancer.subnet_id, *(member.get("subnet_id") for member in members)]))

    def clusters_of_node(self, server: Server) -> frozenset[str]:
        keys = (server.raw or {}).get("metadata") or ()
        return frozenset(key.removeprefix(_NODE_KEY) for key in keys if key.startswith(_NODE_KEY))

    def same_project(self, resource: Resource, other: Resource) -> bool:
        return project_of(resource.raw or {}) == project_of(other.raw or {})

    def service_settings(self, service: Service, balancer: LoadBalancer) -> ServiceSettings | None:
        # The CCM writes the annotation itself, so only the name shows whether the Service created the load balancer.
        is_legacy = balancer.name == service.default_balancer_name
        if service.annotations.get(f"{_ANNOTATION}load-balancer-id") != balancer.id and not is_legacy:
            return None
        keeps = service.annotations.get(f"{_ANNOTATION}keep-floatingip") == "true"
        return ServiceSettings(
            adopted=not (is_legacy or balancer.name.startswith(_PREFIX)),
            keeps_address=keeps or bool(service.requested_address),
        )

    def settings(self, cluster: ClusterFacts) -> dict[str, dict[str, str]]:
        return {
            "controller": {"--cluster-name": cluster.name, **balancer_settings(cluster)},
            "csi": {"--cluster": cluster.name},
        }


def added_for_services(balancer: LoadBalancer, items: list[Json]) -> list[Json]:
    """Return those of these listeners or pools that the CCM has added to a load balancer that it did not create."""
    owner = _owner_of_ingress_balancer(balancer) or _owner_of_service_balancer(balancer)
    if owner and owner.created_by_kubernetes:
        return []
    return [
        item
        for item in items
        if re.match(_PART_NAME, item.get("name") or "")
        or any(tag.startswith(_PREFIX) for tag in item.get("tags") or ())
    ]


def balancer_settings(cluster: ClusterFacts) -> dict[str, str]:
    """Return the keys of the section LoadBalancer in the CCM's cloud.conf. A value that is not known is empty."""
    settings = {
        "subnet-id": cluster.subnet_id,
        "floating-network-id": cluster.external_network_id,
        "lb-provider": cluster.balancer_driver,
    }
    if cluster.balancer_driver == "ovn":
        # OVN keeps the clients' addresses, and the cluster's firewall admits NodePorts only from its subnet.
        settings |= {"lb-method": "SOURCE_IP_PORT", "manage-security-groups": "true"}
    return settings


def _service(found: re.Match[str] | None) -> str:
    """Return namespace/name from a match of one of the patterns above."""
    return f"{found['namespace']}/{found['name']}" if found else ""


def _may_be_cut(name: str) -> bool:
    """Return whether the CCM may have shortened this name or tag to fit Octavia's limit."""
    return name.startswith(_PREFIX) and len(name.encode()) >= _MAX_NAME


def _cluster_in(name_or_tag: str, described: re.Match[str] | None) -> str | None:
    """Return the cluster in kube_service_CLUSTER_NAMESPACE_SERVICE, or None if the text does not give one."""
    if not _may_be_cut(name_or_tag):
        found = re.fullmatch(_SERVICE_NAME, name_or_tag)
        return found["cluster"] if found else None
    # A name that was cut cannot be split. It counts only if it is the start of what the description gives.
    if described is None:
        return None
    whole_name = f"{_PREFIX}{described['cluster']}_{described['namespace']}_{described['name']}"
    return described["cluster"] if whole_name.startswith(name_or_tag) else None


def _owner_of_service_balancer(balancer: LoadBalancer) -> CcmOwner | None:
    """Return which cluster created a Service's load balancer, and which clusters use it.

    The name and the description say who created it. It has one tag for each Service that uses it.
    """
    described = re.fullmatch(_SERVICE_TEXT, balancer.description)
    described_cluster = described["cluster"] if described else ""
    cluster_by_tag = {tag: _cluster_in(tag, described) for tag in balancer.tags if tag.startswith(_PREFIX)}
    users = frozenset(cluster for cluster in cluster_by_tag.values() if cluster is not None)

    cluster = _cluster_in(balancer.name, described)
    ambiguity = ""
    if re.fullmatch(DEFAULT_BALANCER_NAME, balancer.name):
        cluster = min(users, default=described_cluster)
        ambiguity = "its name has the old form, which does not include the cluster's name"
    elif cluster is None:
        # A person chose this name. A Service may still use the load balancer.
        return (
            CcmOwner(cluster=described_cluster, created_by_kubernetes=False, users=users)
            if users or described
            else None
        )
    elif _may_be_cut(balancer.name):
        ambiguity = "its name was cut at 255 characters, so the cluster's name may be incomplete"
    if described and described_cluster != cluster:
        ambiguity = f"its description names the cluster {described_cluster!r}, but its name does not"

    conflict = _conflict_in_tags(cluster_by_tag)
    service = _service(described or re.fullmatch(_SERVICE_NAME, balancer.name))
    return CcmOwner(
        cluster=cluster,
        # When its cluster's name changes, the CCM changes the name and the tags, but no description.
        former_cluster=described_cluster if described_cluster != cluster else "",
        users=users,
        ambiguity=ambiguity,
        conflict=conflict,
        service=service,
    )


def _conflict_in_tags(cluster_by_tag: dict[str, str | None]) -> str:
    """Return why the tags of the Services prove nothing, or "" if each of them names a cluster."""
    unreadable_tags = [tag for tag, cluster in cluster_by_tag.items() if cluster is None]
    if not unreadable_tags:
        return ""
    return f"its tag {min(unreadable_tags)!r} looks like that of a Service, but names no cluster"


def _owner_of_ingress_balancer(balancer: LoadBalancer) -> CcmOwner | None:
    named = re.fullmatch(_INGRESS_NAME, balancer.name)
    if not named:
        return None
    described = re.fullmatch(_INGRESS_TEXT, balancer.description)
    agrees = described is not None and described["cluster"] == named["cluster"]
    tagged = (re.fullmatch(_SERVICE_NAME, tag) for tag in balancer.tags)
    return CcmOwner(
        cluster=named["cluster"],
        users=frozenset(found["cluster"] for found in tagged if found),
        conflict="" if agrees else "its description does not name the same cluster as its name",
        service=_service(named),
    )


def _owner_of_floating_ip(ip: FloatingIP) -> CcmOwner | None:
    if found := re.fullmatch(f"Floating IP for {_SERVICE_TEXT}", ip.description):
        return CcmOwner(cluster=found["cluster"], service=_service(found))
    if found := re.fullmatch(f"Floating IP for {_INGRESS_TEXT}", ip.description):
        # The ingress controller writes this over the description of a person's address too.
        return CcmOwner(cluster=found["cluster"], created_by_kubernetes=False, service=_service(found))
    return None


def _owner_of_security_group(group: Firewall) -> CcmOwner | None:
    found = re.fullmatch(_SERVICE_GROUP_TEXT, group.description)
    if found and re.match(f"lb-sg-{UUID}-", group.name):
        return CcmOwner(cluster=found["cluster"], service=_service(found))
    found, named = re.fullmatch(_INGRESS_GROUP_TEXT, group.description), re.fullmatch(_INGRESS_NAME, group.name)
    if found and named and found["cluster"] == named["cluster"]:
        return CcmOwner(cluster=found["cluster"], service=_service(found))
    return None


def _owner_of_volume(volume: Volume) -> CcmOwner | None:
    metadata = metadata_of(volume.raw)
    if _CSI_KEY not in metadata and volume.description != _CSI_TEXT:
        return None
    # Cinder copies metadata to a person's clone, but not the description.
    return CcmOwner(cluster=metadata.get(_CSI_KEY, ""), created_by_kubernetes=volume.description == _CSI_TEXT)
