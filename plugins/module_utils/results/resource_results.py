"""Builds what the modules return about single resources. In check mode, a value that is not known yet is None."""

from __future__ import annotations

from ..cluster import api, gateways, networking
from ..engine import diff
from ..engine.placeholders import known
from ..engine.queries import dns_records_in
from ..engine.state import CloudState
from ..model.marks import Part
from ..model.resources import (
    Certificate,
    Firewall,
    HealthCheck,
    Listener,
    LoadBalancer,
    Network,
    Router,
    RouterInterface,
)
from ..options.cluster_file import ApiSpec, ClusterFile
from ..options.modules.dns_record import DnsRecordOptions
from ..options.modules.load_balancer import LoadBalancerOptions
from ..options.modules.network import NetworkOptions
from ..resources.firewall.balancer_sources import with_balancer_names
from ..resources.load_balancer.plan import find_balancer
from .types import (
    ApiEndpoint,
    CertificateInfo,
    DnsRecordInfo,
    FileLoadBalancer,
    FirewallInfo,
    HealthCheckInfo,
    ListenerInfo,
    LoadBalancerInfo,
    NatGatewayInfo,
    NetworkInfo,
)


def network(state: CloudState, want: NetworkOptions) -> NetworkInfo | None:
    """Return the network that the options name, with its subnet and its router, or None if it does not exist."""
    subnet = networking.find_subnet(state, want.cluster, want.existing, want.subnet)
    found = state.by_id(Network, subnet.network_id) if subnet else None
    if subnet is None or found is None:
        return None
    router_ids = [link.router_id for link in state.all(RouterInterface) if link.subnet_id == subnet.id]
    router = state.by_id(Router, router_ids[0]) if router_ids else None
    result: NetworkInfo = {
        "id": known(found.id),
        "name": found.name,
        "cidr": known(subnet.cidr),
        "subnet_id": known(subnet.id),
        "router_id": known(router.id) if router else None,
        "external_id": known(router.external_id) if router else None,
        "dns_servers": list(subnet.dns_servers),
        "mtu": found.mtu or None,
        "owned": found.belongs_to(want.cluster),
    }
    if gateway := nat_gateway(state, want.cluster):
        result["nat_gateway"] = gateway
    return result


def nat_gateway(state: CloudState, cluster: str) -> NatGatewayInfo | None:
    """Return the NAT gateway that we created for the cluster, or None."""
    gateway = gateways.own_gateway(state, cluster)
    if gateway is None:
        return None
    return {
        "id": known(gateway.id),
        "name": gateway.name,
        "address": known(gateway.address),
        "ssh_user": state.capabilities.gateway_ssh_user if gateway.bastion_cidrs else None,
        "ssh_port": (gateway.bastion_port or None) if gateway.bastion_cidrs else None,
    }


def firewalls(state: CloudState, cluster: str) -> list[FirewallInfo]:
    """Return the cluster's own firewalls, sorted by name and zone."""
    owned = state.owned_by(Firewall, cluster, Part.FIREWALL)
    owned = [with_balancer_names(state, firewall) for firewall in owned]
    return [_firewall(firewall) for firewall in sorted(owned, key=lambda firewall: (firewall.name, firewall.zone))]


def _firewall(firewall: Firewall) -> FirewallInfo:
    return {
        "id": known(firewall.id),
        "name": firewall.name,
        "group": known(firewall.mark.group) if firewall.mark else None,
        "zone": known(firewall.zone),
        "rules": diff.plain(firewall.rules),
    }


def load_balancer(state: CloudState, want: LoadBalancerOptions) -> LoadBalancerInfo | None:
    """Return the load balancer that the options name, or None if it does not exist or is to be absent."""
    found = find_balancer(state, want) if want.state == "present" else None
    with_listeners = state.with_details([found]) if found else []
    if not with_listeners:
        return None
    balancer = with_listeners[0]
    endpoint = api.balancer_endpoint(state, balancer)
    is_public = endpoint.public or balancer.public
    addresses = [known(address) for address in (endpoint.public, *endpoint.more, endpoint.private)]
    return {
        "id": known(balancer.id),
        "name": balancer.name,
        "status": str(balancer.status),
        "address": known(endpoint.public if is_public else endpoint.private),
        "addresses": [address for address in addresses if address],
        "private_address": known(endpoint.private),
        "driver": balancer.driver or None,
        "listeners": [_listener(state, want.cluster, listener) for listener in balancer.listeners],
    }


def file_load_balancers(state: CloudState, file: ClusterFile) -> list[FileLoadBalancer]:
    """Return where clients reach each entry of slipway_load_balancers."""
    found: list[FileLoadBalancer] = []
    for entry in file.load_balancers:
        balancer = state.marked(LoadBalancer, api.balancer_mark(file.cluster, entry.name))
        endpoint = api.balancer_endpoint(state, balancer) if balancer else api.Endpoint()
        found.append(
            {
                "name": entry.name,
                "address": known(endpoint.address),
                "private_address": known(endpoint.private),
                "ports": sorted({listener.port for listener in entry.listeners}),
                "dns_name": entry.dns_name,
                "dns_zone": entry.dns_zone,
            }
        )
    return found


def _listener(state: CloudState, cluster: str, listener: Listener) -> ListenerInfo:
    return {
        "port": listener.port,
        "target_port": listener.target_port,
        "protocol": str(listener.protocol),
        "algorithm": str(listener.algorithm),
        "proxy_protocol": listener.proxy_protocol,
        "allowed_cidrs": diff.plain(listener.allowed_cidrs),
        "health_check": _health_check(listener.health_check) if listener.health_check else None,
        "backends": diff.plain(listener.backends),
        "idle_timeout": listener.idle_timeout or None,
        "sticky_sessions": listener.sticky_sessions,
        "redirect_to_https": listener.redirect_to_https,
        "certificate": _certificate(state, cluster, listener.certificate_id) if listener.certificate_id else None,
    }


def _certificate(state: CloudState, cluster: str, certificate_id: str) -> CertificateInfo:
    """Describe a listener's certificate. Of one that this collection did not create, only the id is known."""
    ours = next((found for found in state.owned_by(Certificate, cluster) if found.id == certificate_id), None)
    return {
        "id": known(certificate_id),
        "name": ours.name if ours else None,
        "dns_names": list(ours.dns_names) if ours else [],
        "expires": known(ours.expires) if ours else None,
        "lets_encrypt": ours.lets_encrypt if ours else None,
    }


def _health_check(check: HealthCheck) -> HealthCheckInfo:
    return {
        "protocol": str(check.protocol),
        "path": check.path,
        "interval": check.interval,
        "timeout": check.timeout,
        "retries": check.retries,
    }


def dns_record(state: CloudState, want: DnsRecordOptions) -> DnsRecordInfo | None:
    """Return the cluster's records of this name as one entry, or None if it has none."""
    if not want.zone:
        return None
    records = state.read(dns_records_in(want.zone))
    owned = [record for record in records if record.name == want.name and record.belongs_to(want.cluster)]
    if not owned:
        return None
    addresses = [known(record.value) for record in owned]
    return {
        "name": owned[0].name,
        "zone": want.zone,
        "addresses": sorted(address for address in addresses if address),
        "ttl": owned[0].ttl,
    }


def api_endpoint(state: CloudState, cluster: str, spec: ApiSpec) -> ApiEndpoint:
    """Return where clients reach the Kubernetes API that the cluster file describes."""
    endpoint = api.endpoint(state, cluster, spec)
    result: ApiEndpoint = {
        "address": known(endpoint.address),
        "private_address": known(endpoint.private),
        "port": spec.port,
        "dns_name": spec.dns_name,
    }
    balancer = api.api_balancer(state, cluster) if spec.load_balancer else None
    if balancer and balancer.driver:
        result["driver"] = balancer.driver
    return result
