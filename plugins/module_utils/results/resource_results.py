"""What modules return about the account. Pure: in check mode, what is not known yet is null."""

from __future__ import annotations

from typing import Any

from ..cluster import api, networking
from ..engine import diff
from ..engine.placeholders import known
from ..engine.state import Account
from ..model.resources import Firewall, FloatingIP, LoadBalancer, Network, Router, RouterInterface
from ..options.cluster_file import ApiSpec
from ..options.modules.network import NetworkOptions
from ..resources.floating_ip import holder

Report = dict[str, Any]


def network(account: Account, want: NetworkOptions) -> Report | None:
    subnet = networking.find_subnet(account, want.cluster, want.existing, want.subnet)
    found = account.by_id(Network, subnet.network_id) if subnet else None
    if subnet is None or found is None:
        return None
    links = [link.router_id for link in account.all(RouterInterface) if link.subnet_id == subnet.id]
    router = account.by_id(Router, links[0]) if links else None
    return {
        "id": known(found.id),
        "name": found.name,
        "cidr": known(subnet.cidr),
        "subnet_id": known(subnet.id),
        "router_id": known(router.id) if router else None,
        "external_id": known(router.external_id) if router else None,
        "dns_servers": list(subnet.dns_servers),
        "mtu": found.mtu or None,
        "owned": networking.belongs(found, want.cluster),
    }


def firewalls(account: Account, cluster: str) -> list[Report]:
    return [
        {
            "id": known(one.id),
            "name": one.name,
            "group": known(one.mark.group if one.mark else ""),
            "zone": known(one.zone),
            "rules": diff.plain(one.rules),
        }
        for one in sorted(account.ours(Firewall, cluster, "firewall"), key=lambda one: (one.name, one.zone))
    ]


def floating_ip(account: Account, ip: FloatingIP) -> Report:
    return {
        "id": known(ip.id),
        "address": known(ip.address),
        "attached_to": known(holder(account, ip)),
        "fixed_address": known(ip.fixed_address),
    }


def load_balancer(account: Account, balancer: LoadBalancer) -> Report:
    endpoint = api.balancer_endpoint(account, balancer)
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


def api_endpoint(account: Account, cluster: str, spec: ApiSpec) -> Report:
    endpoint = api.endpoint(account, cluster, spec)
    return {
        "address": known(endpoint.address),
        "private_address": known(endpoint.private),
        "port": spec.port,
        "dns_name": spec.dns_name,
    }
