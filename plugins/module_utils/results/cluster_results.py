"""What the readers say about one cluster, ours or kops'. Pure."""

from __future__ import annotations

from collections import defaultdict

from ..cluster import api, kops, membership, networking
from ..engine.state import Account
from ..model import names
from ..model.kops import EtcdMember
from ..model.resources import DnsRecord, FloatingIP, LoadBalancer, Server, Volume
from ..options.modules.info import InventoryOptions
from . import group_results
from .resource_results import Report


def inventory_clusters(account: Account, want: InventoryOptions) -> list[Report]:
    """Each cluster that has servers, in the form of `provision_result`."""
    account.expect(Server, FloatingIP, LoadBalancer, DnsRecord, networking.subnet_kind(account), cluster=want.cluster)
    found = []
    for cluster in [want.cluster] if want.cluster else _clusters_with_servers(account):
        members = group_results.any_members(account, cluster)
        if not members:
            continue
        listed, others = group_results.instance_groups(account, cluster, None, None, members)
        endpoint = api_ingress(account, cluster) or {}
        given = {"port": want.api_port, "dns_name": want.dns_name}
        found.append(
            {
                "cluster": cluster,
                "api": endpoint | {name: value for name, value in given.items() if value},
                "network": _network(account, cluster),
                "instance_groups": listed,
                "unmatched": others,
                "ssh_user": want.ssh_user,
                "warnings": group_results.copy_warnings(account, cluster),
            }
        )
    return found


def api_ingress(account: Account, cluster: str) -> Report | None:
    """The API's balancer or, with none, the only control-plane server, whose port the cloud does not show."""
    balancer = _api_balancer(account, cluster)
    if balancer:
        balancer = account.detailed(balancer)
        endpoint, status = api.balancer_endpoint(account, balancer), balancer.status
        ports = [listener.port for listener in balancer.listeners]
    else:
        members = group_results.any_members(account, cluster)
        servers = [member.server for member in membership.control_plane(members)]
        if len(servers) != 1:
            return None
        public = membership.public_addresses(account, servers).get(servers[0].id, "")
        endpoint, status, ports = api.Endpoint(public, servers[0].private_ip), servers[0].status, []
    return {
        "status": str(status),
        "address": endpoint.address or None,
        "private_address": endpoint.private or None,
        "addresses": list(filter(None, (endpoint.public, *endpoint.more, endpoint.private))),
        # kops adds ports for its own services.
        "port": 443 if 443 in ports else next(iter(ports), None),
        "dns_name": min((record.name for record in account.ours(DnsRecord, cluster, "api-dns")), default=None),
        "load_balancer": balancer.id if balancer else None,
    }


def etcd(account: Account, cluster: str) -> list[Report]:
    """As the volumes show them. Ours are a group's volumes named etcd or etcd-<name>."""
    held = [(account.can.kops.etcd_member(volume), volume) for volume in kops.resources(account, Volume, cluster)]
    for volume in account.ours(Volume, cluster, "volume"):
        if (mark := volume.mark) and mark.name.partition("-")[0] == "etcd":
            member = names.member(cluster, mark.group, mark.index)
            held.append((EtcdMember(mark.name.partition("-")[2] or "main", member), volume))
    found = defaultdict(list)
    for one, volume in held:
        if one:
            found[one.etcd].append({"name": one.name, "volume_id": volume.id, "server_id": volume.server_id or None})
    return [
        {"name": name, "members": sorted(found[name], key=lambda one: (one["name"], one["volume_id"]))}
        for name in sorted(found)
    ]


def _clusters_with_servers(account: Account) -> list[str]:
    ours = {server.mark.cluster for server in account.all(Server) if server.mark and server.mark.cluster}
    return sorted(ours | kops.clusters(account))


def _api_balancer(account: Account, cluster: str) -> LoadBalancer | None:
    ours = api.api_balancer(account, cluster)
    return ours if ours or membership.members(account, cluster) else kops.api_balancer(account, cluster)


def _network(account: Account, cluster: str) -> Report | None:
    """The cluster's own, or else the one that its API balancer is on."""
    subnet = networking.own_subnet(account, cluster)
    if subnet is None and (balancer := _api_balancer(account, cluster)):
        balancer = account.detailed(balancer)
        subnet = next((one for one in networking.subnets(account) if one.id == balancer.subnet_id), None)
    return {"id": subnet.network_id, "subnet_id": subnet.id} if subnet else None
