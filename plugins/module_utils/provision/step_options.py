"""Turns the cluster file into the options of each module that provision.yml calls."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from ..cluster import api, networking, shared_network
from ..engine.state import CloudState
from ..model import names
from ..model.capabilities import Feature
from ..model.errors import CloudError
from ..model.resources import Role
from ..options.cluster_file import ClusterFile
from ..options.groups import GroupSpec
from ..options.modules.dns_record import DnsRecordOptions
from ..options.modules.firewall import FirewallOptions
from ..options.modules.instance_group import InstanceGroupOptions
from ..options.modules.load_balancer import HealthCheckSpec, ListenerSpec, LoadBalancerOptions, TargetsSpec
from ..options.modules.network import NetworkOptions
from ..resources.firewall.target_ports import balancers_to_admit
from ..resources.load_balancer.settings import features_of


def network_options(file: ClusterFile) -> NetworkOptions:
    return replace(
        NetworkOptions(cluster=file.cluster, **vars(file.network)), dns_servers=file.network.dns_servers or ()
    )


def firewall_options(state: CloudState, file: ClusterFile) -> FirewallOptions:
    # With the driver's name, the firewall task does not have to read the load balancer again.
    have = api.api_balancer(state, file.cluster) if file.api.load_balancer else None
    entries = tuple(entry.name for entry in file.load_balancers)
    return FirewallOptions(
        cluster=file.cluster,
        network=file.network.existing,
        subnet=file.network.subnet,
        trust_subnet=_trust_subnet(state, file),
        pod_cidrs=file.network.pod_cidrs,
        ssh_allowed_cidrs=file.ssh.allowed_cidrs,
        api=replace(file.api, driver=have.driver) if have and have.driver else file.api,
        load_balancers=entries if entries or balancers_to_admit(state, file.cluster) else None,
        groups=tuple(map(_with_firewall_defaults, file.groups)),
    )


def _with_firewall_defaults(group: GroupSpec) -> GroupSpec:
    """Fill in the keys that the firewall module would otherwise leave as they are."""
    trust_members = group.trust_members is not False
    return replace(group, role=group.role or Role.WORKER, rules=group.rules or (), trust_members=trust_members)


def _trust_subnet(state: CloudState, file: ClusterFile) -> bool | None:
    """Return the key, or its default on a private network. For None, the firewall module keeps the present rules."""
    if file.network.trust_subnet is None:
        with suppress(CloudError):  # the planners report a network that cannot be found
            subnet = networking.referenced_subnet(state, file.network.existing, file.network.subnet)
            if not (subnet and shared_network.is_shared(state, subnet)):
                return True
    return file.network.trust_subnet


def group_options(file: ClusterFile) -> InstanceGroupOptions:
    return InstanceGroupOptions(
        cluster=file.cluster,
        groups=file.groups,
        reset_omitted=True,
        prune=file.prune,
        shrink_control_plane=file.shrink_control_plane,
        ssh_public_key=file.ssh.public_key,
        ssh_user=file.ssh.user,
        network=file.network.existing,
        subnet=file.network.subnet,
        external=file.network.external,
        direct=file.network.direct,
        pod_cidrs=file.network.pod_cidrs,
        api=file.api,
        kubeconfig=file.kubeconfig,
        kube_context=file.kube_context,
        drain_timeout=file.drain_timeout,
        ready_timeout=file.ready_timeout,
    )


def balancer_options(state: CloudState, file: ClusterFile) -> LoadBalancerOptions:
    """Return the options for the API's load balancer. Every listener setting is given, so that drift is undone."""
    spec = file.api
    if not state.capabilities.has(Feature.BALANCER):
        raise state.capabilities.unsupported_error(Feature.BALANCER, "slipway_api")
    features = features_of(state, spec.driver, api.api_balancer(state, file.cluster))
    listener = ListenerSpec(
        port=spec.port,
        target_port=spec.port,
        protocol="tcp",
        algorithm=features.algorithms[0],
        proxy_protocol=False,
        allowed_cidrs=spec.allowed_cidrs if features.filters_clients else (),
        health_check=HealthCheckSpec(protocol="tcp", interval=5, timeout=3, retries=3),
        idle_timeout=spec.idle_timeout,  # without the key, a timeout that was set by hand stays
    )
    return LoadBalancerOptions(
        cluster=file.cluster,
        name=names.api_balancer(file.cluster),
        network=file.network.existing,
        subnet=file.network.subnet,
        external=file.network.external,
        public=spec.public and not _is_balancer_direct(state, file),
        address=spec.address,
        size=spec.size or features.default_size or None,
        driver=spec.driver,
        zone=spec.zone,
        admit_cluster=True,
        listeners=(listener,),
        targets=TargetsSpec(role=Role.CONTROL_PLANE),
    )


def _is_balancer_direct(state: CloudState, file: ClusterFile) -> bool:
    """Return whether the load balancer's fixed address is the public one. A floating IP that it has is kept."""
    if not file.network.direct or file.api.address:
        return False
    have = api.api_balancer(state, file.cluster)
    return not (have and api.balancer_endpoint(state, have).public)


def dns_options(file: ClusterFile) -> DnsRecordOptions:
    name = file.api.dns_name if file.api.dns_zone else None
    return DnsRecordOptions(cluster=file.cluster, name=name, zone=file.api.dns_zone, api=file.api)
