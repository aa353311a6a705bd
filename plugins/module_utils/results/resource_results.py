"""What modules return about the account. Pure: in check mode, what is not known yet is null."""

from __future__ import annotations

from typing import Any

from ..cluster import api, networking
from ..engine import diff
from ..engine.placeholders import known
from ..engine.state import CloudState
from ..model.marks import Part
from ..model.resources import Firewall, FloatingIP, LoadBalancer, Network, Router, RouterInterface
from ..options.cluster_file import ApiSpec
from ..options.modules.network import NetworkOptions
from ..resources.floating_ip import holder

Report = dict[str, Any]


def network(state: CloudState, want: NetworkOptions) -> Report | None:
    subnet = networking.find_subnet(state, want.cluster, want.existing, want.subnet)
    found = state.by_id(Network, subnet.network_id) if subnet else None
    if subnet is None or found is None:
        return None
    links = [link.router_id for link in state.all(RouterInterface) if link.subnet_id == subnet.id]
    router = state.by_id(Router, links[0]) if links else None
    return {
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


def firewalls(state: CloudState, cluster: str) -> list[Report]:
    return [
        {
            "id": known(firewall.id),
            "name": firewall.name,
            "group": known(firewall.mark.group if firewall.mark else ""),
            "zone": known(firewall.zone),
            "rules": diff.plain(firewall.rules),
        }
        for firewall in sorted(
            state.owned_by(Firewall, cluster, Part.FIREWALL), key=lambda firewall: (firewall.name, firewall.zone)
        )
    ]


def floating_ip(state: CloudState, ip: FloatingIP) -> Report:
    return {
        "id": known(ip.id),
        "address": known(ip.address),
        "attached_to": known(holder(state, ip)),
        "fixed_address": known(ip.fixed_address),
    }


def load_balancer(state: CloudState, balancer: LoadBalancer) -> Report:
    endpoint = api.balancer_endpoint(state, balancer)
    addresses = [known(address) for address in (endpoint.public, *endpoint.more, endpoint.private)]
    listeners = [diff.plain(listener) for listener in balancer.listeners]
    return {
        "id": known(balancer.id),
        "name": balancer.name,
        "status": str(balancer.status),
        "address": known(endpoint.public if endpoint.public or balancer.public else endpoint.private),
        "addresses": [address for address in addresses if address],
        "private_address": known(endpoint.private),
        "listeners": listeners,
    }


def api_endpoint(state: CloudState, cluster: str, spec: ApiSpec) -> Report:
    endpoint = api.endpoint(state, cluster, spec)
    return {
        "address": known(endpoint.address),
        "private_address": known(endpoint.private),
        "port": spec.port,
        "dns_name": spec.dns_name,
    }
