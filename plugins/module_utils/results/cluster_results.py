"""What the readers say about one cluster, ours or kops'. Pure."""

from __future__ import annotations

from collections import defaultdict

from ..cluster import api, kops, membership, networking
from ..engine.state import CloudState
from ..model import names
from ..model.kops import EtcdMember
from ..model.marks import Part
from ..model.resources import DnsRecord, FloatingIP, LoadBalancer, Server, Volume
from ..options.modules.info import InventoryOptions
from . import group_results
from .resource_results import Report


def inventory_clusters(state: CloudState, want: InventoryOptions) -> list[Report]:
    """Each cluster that has servers, in the form of `provision_result`."""
    state.prefetch(Server, FloatingIP, LoadBalancer, DnsRecord, networking.subnet_kind(state), cluster=want.cluster)
    found = []
    for cluster in [want.cluster] if want.cluster else _clusters_with_servers(state):
        members = group_results.any_members(state, cluster)
        if not members:
            continue
        listed, others = group_results.instance_groups(state, cluster, None, None, members)
        endpoint = api_ingress(state, cluster) or {}
        given = {"port": want.api_port, "dns_name": want.dns_name}
        found.append(
            {
                "cluster": cluster,
                "api": endpoint | {name: value for name, value in given.items() if value},
                "network": _network(state, cluster),
                "instance_groups": listed,
                "unmatched": others,
                "ssh_user": want.ssh_user,
                "warnings": group_results.copy_warnings(state, cluster),
            }
        )
    return found


def api_ingress(state: CloudState, cluster: str) -> Report | None:
    """The API's balancer or, with none, the only control-plane server, whose port the cloud does not show."""
    balancer = _api_balancer(state, cluster)
    if balancer:
        balancer = state.detailed(balancer)
        endpoint, status = api.balancer_endpoint(state, balancer), balancer.status
        ports = [listener.port for listener in balancer.listeners]
    else:
        members = group_results.any_members(state, cluster)
        servers = [member.server for member in membership.control_plane(members)]
        if len(servers) != 1:
            return None
        public = membership.public_addresses(state, servers).get(servers[0].id, "")
        endpoint, status, ports = api.Endpoint(public, servers[0].private_ip), servers[0].status, []
    return {
        "status": str(status),
        "address": endpoint.address or None,
        "private_address": endpoint.private or None,
        "addresses": list(filter(None, (endpoint.public, *endpoint.more, endpoint.private))),
        # kops adds ports for its own services.
        "port": 443 if 443 in ports else next(iter(ports), None),
        "dns_name": min(
            (record.name for record in state.owned_by(DnsRecord, cluster, Part.API_DNS_RECORD)), default=None
        ),
        "load_balancer": balancer.id if balancer else None,
    }


def etcd(state: CloudState, cluster: str) -> list[Report]:
    """As the volumes show them. Ours are a group's volumes named etcd or etcd-<name>."""
    held = [(state.capabilities.kops.etcd_member(volume), volume) for volume in kops.resources(state, Volume, cluster)]
    for volume in state.owned_by(Volume, cluster, Part.VOLUME):
        if (mark := volume.mark) and mark.name.partition("-")[0] == "etcd":
            member = names.member(cluster, mark.group, mark.index)
            held.append((EtcdMember(mark.name.partition("-")[2] or "main", member), volume))
    found = defaultdict(list)
    for etcd_member, volume in held:
        if etcd_member:
            found[etcd_member.etcd].append(
                {"name": etcd_member.name, "volume_id": volume.id, "server_id": volume.server_id or None}
            )
    return [
        {"name": name, "members": sorted(found[name], key=lambda item: (item["name"], item["volume_id"]))}
        for name in sorted(found)
    ]


def _clusters_with_servers(state: CloudState) -> list[str]:
    ours = {server.mark.cluster for server in state.all(Server) if server.mark and server.mark.cluster}
    return sorted(ours | kops.clusters(state))


def _api_balancer(state: CloudState, cluster: str) -> LoadBalancer | None:
    ours = api.api_balancer(state, cluster)
    return ours if ours or membership.members(state, cluster) else kops.api_balancer(state, cluster)


def _network(state: CloudState, cluster: str) -> Report | None:
    """The cluster's own, or else the one that its API balancer is on."""
    subnet = networking.own_subnet(state, cluster)
    if subnet is None and (balancer := _api_balancer(state, cluster)):
        balancer = state.detailed(balancer)
        subnet = next((subnet for subnet in networking.subnets(state) if subnet.id == balancer.subnet_id), None)
    return {"id": subnet.network_id, "subnet_id": subnet.id} if subnet else None
