"""What modules return about the account. Pure: in check mode, what is not known yet is null."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..core import describe
from ..core.account import Account
from ..core.model import Firewall, FloatingIP, LoadBalancer, Network, Role, Router, RouterInterface, Server, Status
from ..core.placeholders import known
from ..inputs.cluster_file import ApiSpec
from ..inputs.groups import GroupSpec
from ..inputs.options import NetworkOptions
from ..planners import api, roster, site
from ..planners.floating_ip import holder
from ..planners.roster import Member

Report = dict[str, Any]


def network(account: Account, want: NetworkOptions) -> Report | None:
    subnet = site.find_subnet(account, want.cluster, want.existing, want.subnet)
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
        "owned": site.belongs(found, want.cluster),
    }


def firewalls(account: Account, cluster: str) -> list[Report]:
    return [
        {
            "id": known(one.id),
            "name": one.name,
            "group": known(one.mark.group if one.mark else ""),
            "zone": known(one.zone),
            "rules": describe.plain(one.rules),
        }
        for one in sorted(account.ours(Firewall, cluster), key=lambda one: (one.name, one.zone))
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
    listeners = [describe.plain(listener) for listener in balancer.listeners]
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


def instance_groups(
    account: Account, cluster: str, expected: Sequence[GroupSpec] | None, public_key: str | None
) -> tuple[list[Report], list[Report]]:
    """The expected groups, or all when none are; and the groups that match none of them."""
    account.expect(Server, FloatingIP, cluster=cluster)
    everyone = [member for member in roster.members(account, cluster) if member.counts]
    public = roster.public_addresses(account, [member.server for member in everyone])
    present = roster.by_group(everyone)
    listed = [_group(spec, present.pop(spec.name, []), public, public_key) for spec in expected or ()]
    others = [_group(GroupSpec(name=name), members, public, public_key) for name, members in present.items()]
    return (others, []) if expected is None else (listed, others)


def _group(spec: GroupSpec, members: Sequence[Member], public: dict[str, str], public_key: str | None) -> Report:
    wanted = roster.fingerprints(spec, public_key)
    target = spec.target_size(len(members))
    return {
        "name": spec.name,
        "role": str(members[0].role if members else spec.role or Role.WORKER),
        "target_size": target,
        "min_size": target if spec.min_size is None else spec.min_size,
        "max_size": target if spec.max_size is None else spec.max_size,
        "members": [_member(member, public, roster.outdated_fields(member, spec, wanted)) for member in members],
    }


def _member(member: Member, public: dict[str, str], outdated: list[str]) -> Report:
    server = member.server
    return {
        "id": known(server.id),
        "name": server.name,
        "status": str(server.status),
        "private_ip": known(server.private_ip),
        "public_ip": known(public.get(server.id, "")),
        "zone": known(server.zone),
        "ssh_user": member.mark.facts.get("user"),
        "up_to_date": not outdated and server.status is not Status.ERROR,
        "outdated_fields": outdated,
        "node": None,
    }
