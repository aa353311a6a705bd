"""Builds the hosts, groups and variables of clusters.

The inventory plugin, add_members and the inventory file all use it, so they always agree.
"""

from __future__ import annotations

import ipaddress
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import yaml
from ansible.template import trust_as_template

from ..module_utils.model.addons import ClusterFacts
from ..module_utils.model.marks import digest
from ..module_utils.options import values
from ..module_utils.options.jinja import is_template
from ..module_utils.providers import registry
from ..module_utils.results.types import InventoryCluster, MemberInfo
from .ssh import arguments as ssh
from .ssh.booting import created

_DEFAULT_PORT = 6443
_INSTALLER_GROUPS = {
    "control_plane": ("kube_control_plane", "etcd", "server"),
    "worker": ("kube_node", "agent"),
    "bastion": ("bastion",),
}
_PARENTS = {"k8s_cluster": ("kube_control_plane", "kube_node"), "k3s_cluster": ("server", "agent")}
# The name differs between clouds, images and servers, so it comes from the facts. It is empty until they are gathered.
_PRIVATE_INTERFACE = ssh.Template(
    "{{ (ansible_facts | default({})).values() | select('mapping') | selectattr('ipv4.address', 'defined')"
    " | selectattr('ipv4.address', 'eq', slipway_private_ip) | map(attribute='device') | first | default('') }}"
)


class _Member(MemberInfo):
    group: str  # the name of its instance group


@dataclass
class Group:
    hosts: list[str] = field(default_factory=list)
    children: list[str] = field(default_factory=list)
    variables: dict[str, Any] = field(default_factory=dict)


@dataclass
class Inventory:
    hosts: dict[str, dict[str, Any]] = field(default_factory=dict)
    groups: dict[str, Group] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    login_commands: dict[str, str] = field(default_factory=dict)  # by host

    def group(self, name: str) -> Group:
        """Return the group of that name, and create it if it does not exist."""
        return self.groups.setdefault(name, Group())

    def flattened(self) -> list[dict[str, Any]]:
        """Return the arguments of add_host for each host.

        add_host cannot set a group's variables or parents, so each host gets those variables and groups itself.
        """
        found: dict[str, dict[str, Any]] = {host: {"name": host, "groups": []} for host in self.hosts}
        for name, group in self.groups.items():
            inherited = [host for child in group.children for host in self.groups[child].hosts]
            for host in dict.fromkeys([*group.hosts, *inherited]):
                found[host]["groups"].append(name)
                found[host] |= group.variables
        return [arguments | self.hosts[host] for host, arguments in found.items()]

    def as_yaml(self) -> str:
        """Return the text of a static inventory file."""
        groups = {}
        for name, group in self.groups.items():
            hosts, children = dict.fromkeys(group.hosts), dict.fromkeys(group.children)
            groups[name] = _without_empty(hosts=hosts, children=children, vars=group.variables)
        text = yaml.dump({"all": {"hosts": self.hosts, "children": groups}}, Dumper=_Dumper, sort_keys=False, width=999)
        return f"# Written by slipway.cloud.provision, which overwrites it.\n---\n{text}"


def build(
    provider: str,
    clusters: Sequence[InventoryCluster],
    taken: Mapping[str, str] | None = None,
    settings: ssh.SshSettings | None = None,
) -> Inventory:
    """Return the inventory of these clusters.

    `taken` maps each inventory group that already exists to the name of its cluster.
    """
    inventory, settings = _installer_groups(), settings or ssh.SshSettings()
    cluster_of_group = dict(taken or {})
    members = {cluster["cluster"]: _members(cluster) for cluster in clusters}
    name_counts = Counter(_host_name(member) for listed in members.values() for member in listed)
    for cluster in clusters:
        name = cluster["cluster"]
        inventory.warnings += cluster.get("warnings") or ()
        group = _group_name("cluster", name)
        if cluster_of_group.setdefault(group, name) != name:  # shop.eu and shop-eu would get the same group
            group += f"_{digest(name, 5)}"
        hosts = _by_host_name(members[name], name_counts, inventory.warnings)
        variables = _cluster_variables(provider, cluster) | _without_empty(**ssh.cluster_variables(settings))
        inventory.groups[group] = Group(list(hosts), variables=variables)
        _add_hosts(inventory, hosts, variables, settings, _gateway_bastion(provider, cluster))
    return inventory


def trusted(value: Any) -> Any:
    """Mark our own templates and all plain text as trusted. Other text that looks like a template stays untrusted.

    Plain text is marked because AWX imports `ansible-inventory --list`, which wraps untrusted text in a mapping.
    """
    if isinstance(value, Mapping):
        return {name: trusted(item) for name, item in value.items()}
    if isinstance(value, list):
        return [trusted(item) for item in value]
    if isinstance(value, ssh.Template):
        return trust_as_template(str(value))
    return trust_as_template(value) if isinstance(value, str) and not is_template(value) else value


def _installer_groups() -> Inventory:
    """Return an inventory that has the groups which Kubespray and k3s-ansible expect, and no hosts."""
    inventory = Inventory()
    for parent, children in _PARENTS.items():
        inventory.group(parent).children = list(children)
    for names in _INSTALLER_GROUPS.values():
        for name in names:
            inventory.group(name)
    return inventory


def _members(cluster: InventoryCluster) -> list[_Member]:
    """Return the members that exist, with the control plane's members sorted from oldest to newest.

    An installer initialises the cluster on the first of them, so that must never be a new, empty replacement.
    """
    members: list[_Member] = []
    for group in [*cluster["instance_groups"], *(cluster.get("unmatched") or ())]:
        for member in group["members"]:
            if member["id"]:  # in check mode, a server that is only planned has none
                members.append({**member, "group": group["name"]})
    control_plane = [member for member in members if member["role"] == "control_plane"]
    oldest_first = iter(sorted(control_plane, key=created))
    return [next(oldest_first) if member["role"] == "control_plane" else member for member in members]


def _by_host_name(
    members: Sequence[_Member], name_counts: Mapping[str, int], warnings: list[str]
) -> dict[str, _Member]:
    """Return the members that have an address, by host name.

    If several servers have the same name, the start of each server's id is added to it.
    """
    hosts = {}
    for member in members:
        if not (member["public_ip"] or member["private_ip"]):
            warnings.append(f"Server {member['name']} ({member['id']}) has no address, and is left out.")
            continue
        host = _host_name(member)
        if name_counts[host] > 1:
            host += f"-{str(member['id'])[:12]}"
        hosts[host] = member
    return hosts


def _host_name(member: _Member) -> str:
    """Return the server's name, without the characters that Ansible would read as a range, a port or a pattern."""
    return re.sub(r"[^A-Za-z0-9._-]+", "-", member["name"]).strip("-.") or str(member["id"])


def _group_name(kind: str, name: str) -> str:
    return f"{kind}_{re.sub(r'[^A-Za-z0-9_]', '_', name)}"


def _cluster_variables(provider: str, cluster: InventoryCluster) -> dict[str, Any]:
    """Return the variables of the cluster's group: this collection's own, and those that the installers read."""
    name, api, network = cluster["cluster"], cluster["api"], cluster.get("network")
    network_id = network.get("id") if network else None
    port = api.get("port") or _DEFAULT_PORT
    client_host = api.get("dns_name") or api.get("address")
    node_host = api.get("private_address") or api.get("address")
    certificate_names = list(dict.fromkeys(filter(None, (api.get("address"), node_host, api.get("dns_name")))))
    cloud = registry.provider_named(provider)
    settings = cloud.load_capabilities().ccm.settings(ClusterFacts.of(cluster))
    return _without_empty(
        ansible_user=cluster.get("ssh_user") or cloud.default_ssh_user,
        slipway_cluster=name,
        slipway_provider=provider,
        slipway_network_id=network_id,
        slipway_subnet_id=network and network.get("subnet_id"),
        slipway_api_endpoint=client_host and _url(client_host, port),
        slipway_api_private_endpoint=node_host and _url(node_host, port),
        slipway_certificate_names=certificate_names,
        slipway_controller_settings=_without_empty(**settings["controller"]),
        slipway_csi_settings=_without_empty(**settings["csi"]),
        # Kubespray gives this name to the CCM and the CSI driver. Without dns_domain it is also the DNS domain.
        cluster_name=name,
        dns_domain="cluster.local",
        kube_apiserver_port=port,
        # Kubespray puts the address in the administrator's kubeconfig. The nodes use the domain name.
        loadbalancer_apiserver=api.get("address") and {"address": api["address"], "port": port},
        apiserver_loadbalancer_domain_name=node_host,
        supplementary_addresses_in_ssl_keys=list(certificate_names),
        # These two are for k3s-ansible.
        api_endpoint=node_host,
        api_port=port,
    )


def _add_hosts(
    inventory: Inventory,
    hosts: Mapping[str, _Member],
    cluster_variables: Mapping[str, Any],
    settings: ssh.SshSettings,
    gateway: ssh.Target | None,
) -> None:
    """Add the hosts of one cluster, with their own variables and groups."""
    has_workers = any(member["role"] == "worker" for member in hosts.values())
    bastion = _bastion(list(hosts.values()))
    entrance = _target(bastion, cluster_variables) if bastion else gateway
    for host, member in hosts.items():
        target = _target(member, cluster_variables)
        jump = None if member["public_ip"] else entrance
        inventory.login_commands[host] = ssh.login_command(target, jump, settings.private_key_file)
        inventory.hosts[host] = _without_empty(
            ansible_host=target.address,
            ansible_user=_valid_user(member["ssh_user"]),
            **ssh.host_variables(target, jump, settings),
            slipway_id=member["id"],
            slipway_provider_id=member.get("provider_id"),
            slipway_name=member["name"],
            slipway_role=member["role"],
            slipway_group=member["group"],
            slipway_zone=member["zone"],
            slipway_status=member["status"],
            slipway_private_ip=member["private_ip"],
            slipway_public_ip=member["public_ip"],
            **_node_variables(member, cluster_variables),
        )
        inventory.hosts[host]["slipway_volumes"] = member.get("volumes", [])
        for group in _groups_of(member, has_workers):
            inventory.group(group).hosts.append(host)


def _groups_of(member: _Member, has_workers: bool) -> list[str]:
    """Return the member's inventory groups. In a cluster without workers, the control plane runs the workload."""
    names = {"role": member["role"], "group": member["group"], "zone": member["zone"]}
    groups = [_group_name(kind, name) for kind, name in names.items() if name]
    groups += _INSTALLER_GROUPS[member["role"]]
    if member["role"] == "control_plane" and not has_workers:
        groups.append("kube_node")
    return groups


def _node_variables(member: _Member, cluster_variables: Mapping[str, Any]) -> dict[str, Any]:
    """Return the installers' variables for one node.

    Nodes use their private addresses, because a public address may not be on any interface of the server.
    """
    address = member["private_ip"]
    if member["role"] == "bastion" or not address:
        return {}
    variables, flags = {"ip": address, "access_ip": address}, [f"--node-ip={address}"]
    variables["slipway_private_interface"] = _PRIVATE_INTERFACE
    if member["role"] == "worker":
        return variables | {"extra_agent_args": " ".join(flags)}
    flags += [f"--advertise-address={address}", f"--https-listen-port={cluster_variables['api_port']}"]
    flags += [f"--tls-san={name}" for name in cluster_variables.get("slipway_certificate_names", ())]
    return variables | {"extra_server_args": " ".join(flags)}


def _target(member: _Member, cluster_variables: Mapping[str, Any]) -> ssh.Target:
    return ssh.Target(
        provider=cluster_variables["slipway_provider"],
        id=str(member["id"]),
        address=str(member["public_ip"] or member["private_ip"]),
        user=_valid_user(member["ssh_user"]) or _valid_user(cluster_variables.get("ansible_user")),
        image_user=_valid_user(member.get("image_user")),
    )


def _valid_user(name: str | None) -> str | None:
    """Return the name if it is a valid login name. It comes from the cloud, and is passed to ssh."""
    try:
        return values.user_name(name)
    except values.Invalid:
        return None


def _bastion(members: Sequence[_Member]) -> _Member | None:
    """Return the bastion through which the private servers are reached, if any. An active one is preferred."""
    bastions = [member for member in members if member["role"] == "bastion" and _is_address(member["public_ip"])]
    return min(bastions, key=lambda member: member["status"] != "active", default=None)


def _gateway_bastion(provider: str, cluster: InventoryCluster) -> ssh.Target | None:
    """Return the SSH bastion of the cluster's NAT gateway, if it has one."""
    network = cluster.get("network")
    gateway = network.get("nat_gateway") if network else None
    if not (gateway and gateway["ssh_port"] and _is_address(gateway["address"])):
        return None
    user, port = _valid_user(gateway["ssh_user"]), int(gateway["ssh_port"])
    return ssh.Target(provider, str(gateway["id"]), str(gateway["address"]), user, None, port)


def _is_address(text: str | None) -> bool:
    """Return whether the text is an IP address and nothing else. It comes from the cloud, and is passed to a shell."""
    try:
        return bool(ipaddress.ip_address(text or "")) and "%" not in str(text)
    except ValueError:
        return False


def _url(host: str, port: int) -> str:
    return f"https://{ssh.bracketed(host)}:{port}"


def _without_empty(**named: Any) -> dict[str, Any]:
    return {name: value for name, value in named.items() if value}


class _Dumper(yaml.SafeDumper):
    """Writes outside text that looks like a template with the tag !unsafe, because Ansible trusts an inventory file."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_data(self, data: Any) -> yaml.Node:
        if isinstance(data, str):
            text = str(data)
            is_unsafe = is_template(text) and not isinstance(data, ssh.Template)
            return self.represent_scalar("!unsafe", text) if is_unsafe else self.represent_str(text)
        return self.represent_int(int(data)) if isinstance(data, int) else super().represent_data(data)
