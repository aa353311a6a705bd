"""The hosts, groups and variables of clusters. Pure, and the same for the plugin, the running play and the file."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import yaml

from ..module_utils.model.marks import digest
from ..module_utils.options import values
from ..module_utils.options.jinja import is_template
from ..module_utils.providers import registry

Data = Mapping[str, Any]

_DEFAULT_PORT = 6443
_INSTALLER_GROUPS = {
    "control_plane": ("kube_control_plane", "etcd", "server"),
    "worker": ("kube_node", "agent"),
    "bastion": ("bastion",),
}
_PARENTS = {"k8s_cluster": ("kube_control_plane", "kube_node"), "k3s_cluster": ("server", "agent")}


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

    def group(self, name: str) -> Group:
        return self.groups.setdefault(name, Group())

    def flattened(self) -> list[dict[str, Any]]:
        """As arguments of add_host, which knows neither groups' variables nor their parents."""
        found: dict[str, dict[str, Any]] = {host: {"name": host, "groups": []} for host in self.hosts}
        for name, group in self.groups.items():
            inherited = [host for child in group.children for host in self.groups[child].hosts]
            for host in dict.fromkeys([*group.hosts, *inherited]):
                found[host]["groups"].append(name)
                found[host] |= group.variables
        return [arguments | self.hosts[host] for host, arguments in found.items()]

    def as_yaml(self) -> str:
        groups = {
            name: _present(
                hosts=dict.fromkeys(group.hosts), children=dict.fromkeys(group.children), vars=group.variables
            )
            for name, group in self.groups.items()
        }
        text = yaml.dump({"all": {"hosts": self.hosts, "children": groups}}, Dumper=_Dumper, sort_keys=False, width=999)
        return f"# Written by slipway.cloud.provision, which overwrites it.\n---\n{text}"


def build(provider: str, clusters: Sequence[Data], taken: Mapping[str, str] | None = None) -> Inventory:
    """Each cluster has the form of `provision_result`. `taken` has the cluster of each group that exists already."""
    inventory, owners = Inventory(), dict(taken or {})
    for parent, children in _PARENTS.items():
        inventory.group(parent).children = list(children)
    for name in (name for names in _INSTALLER_GROUPS.values() for name in names):
        inventory.group(name)
    members = {cluster["cluster"]: _members(cluster) for cluster in clusters}
    namesakes = Counter(_host_name(member) for listed in members.values() for member in listed)
    for cluster in clusters:
        name = cluster["cluster"]
        inventory.warnings += cluster.get("warnings") or ()
        group = _group_name("cluster", name)
        if owners.setdefault(group, name) != name:  # such as shop.eu and shop-eu
            group += f"_{digest(name, 5)}"
        hosts = {}
        for member in members[name]:
            host = _host_name(member)
            if member["public_ip"] or member["private_ip"]:
                hosts[host if namesakes[host] == 1 else f"{host}-{member['id'][:12]}"] = member
            else:
                inventory.warnings.append(f"Server {member['name']} ({member['id']}) has no address, and is left out.")
        inventory.groups[group] = Group(list(hosts), variables=_cluster_variables(provider, cluster))
        _add_hosts(inventory, hosts, inventory.groups[group].variables)
    return inventory


def _members(cluster: Data) -> list[Data]:
    groups = [*cluster["instance_groups"], *(cluster.get("unmatched") or ())]
    members = [{**member, "group": group["name"]} for group in groups for member in group["members"]]
    # An installer founds the cluster on its first server, so that must never be a blank replacement.
    oldest_first = iter(sorted((member for member in members if member["role"] == "control_plane"), key=_created))
    return [next(oldest_first) if member["role"] == "control_plane" else member for member in members]


def _created(member: Data) -> datetime:
    """A server whose time of creation is not known counts as the newest."""
    try:
        moment = datetime.fromisoformat(member.get("created") or "")
    except ValueError:
        moment = datetime.max
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _host_name(member: Data) -> str:
    """Other tools' names may hold anything, and Ansible reads ranges, ports and patterns into a host's name."""
    return re.sub(r"[^A-Za-z0-9._-]+", "-", member["name"]).strip("-.") or str(member["id"])


def _group_name(kind: str, name: str) -> str:
    return f"{kind}_{re.sub(r'[^A-Za-z0-9_]', '_', name)}"


def _cluster_variables(provider: str, cluster: Data) -> dict[str, Any]:
    name, api, network = cluster["cluster"], cluster["api"], cluster.get("network") or {}
    port = api.get("port") or _DEFAULT_PORT
    outer, inner = api.get("dns_name") or api.get("address"), api.get("private_address") or api.get("address")
    names = list(dict.fromkeys(filter(None, (api.get("address"), inner, api.get("dns_name")))))
    cloud = registry.provider_named(provider)
    settings = cloud.load_capabilities().ccm.settings(name, network.get("id") or "")
    return _present(
        ansible_user=cluster.get("ssh_user") or cloud.default_ssh_user,
        slipway_cluster=name,
        slipway_provider=provider,
        slipway_network_id=network.get("id"),
        slipway_subnet_id=network.get("subnet_id"),
        slipway_api_endpoint=outer and _url(outer, port),
        slipway_api_private_endpoint=inner and _url(inner, port),
        slipway_certificate_names=names,
        slipway_controller_settings=_present(**settings["controller"]),
        slipway_csi_settings=_present(**settings["csi"]),
        # Kubespray gives this name to the controller and the CSI driver, and would also make it the DNS domain.
        cluster_name=name,
        dns_domain="cluster.local",
        kube_apiserver_port=port,
        # It puts the address in the administrator's kubeconfig, and has the nodes use the domain name.
        loadbalancer_apiserver=api.get("address") and {"address": api["address"], "port": port},
        apiserver_loadbalancer_domain_name=inner,
        supplementary_addresses_in_ssl_keys=list(names),
        # k3s-ansible
        api_endpoint=inner,
        api_port=port,
    )


def _add_hosts(inventory: Inventory, hosts: Mapping[str, Data], shared: Data) -> None:
    has_workers = any(member["role"] == "worker" for member in hosts.values())
    bastions = [member for member in hosts.values() if member["role"] == "bastion" and member["public_ip"]]
    bastion = min(bastions, key=lambda member: member["status"] != "active", default=None)
    for host, member in hosts.items():
        role = member["role"]
        inventory.hosts[host] = _present(
            ansible_host=member["public_ip"] or member["private_ip"],
            ansible_user=_user(member),
            ansible_ssh_common_args=None if member["public_ip"] or not bastion else _jump(bastion, shared),
            **{f"slipway_{key}": member[key] for key in ("id", "name", "role", "group", "zone", "status")},
            **{f"slipway_{key}": member[key] for key in ("private_ip", "public_ip")},
            **_node_variables(member, shared),
        )
        groups = [_group_name(kind, member[kind]) for kind in ("role", "group", "zone") if member[kind]]
        groups += _INSTALLER_GROUPS[role]
        if role == "control_plane" and not has_workers:
            groups.append("kube_node")
        for group in groups:
            inventory.group(group).hosts.append(host)


def _node_variables(member: Data, shared: Data) -> dict[str, Any]:
    """A public address may be on no interface of its server, so nodes go by the private one."""
    address = member["private_ip"]
    if member["role"] == "bastion" or not address:
        return {}
    variables, flags = {"ip": address, "access_ip": address}, [f"--node-ip={address}"]
    if member["role"] == "worker":
        return variables | {"extra_agent_args": " ".join(flags)}
    flags += [f"--advertise-address={address}", f"--https-listen-port={shared['api_port']}"]
    flags += [f"--tls-san={name}" for name in shared.get("slipway_certificate_names", ())]
    return variables | {"extra_server_args": " ".join(flags)}


def _user(member: Data) -> str | None:
    """It was read from the cloud, and goes on ssh's command line."""
    try:
        return values.user_name(member["ssh_user"])
    except values.Invalid:
        return None


def _jump(bastion: Data, shared: Data) -> str:
    user = _user(bastion) or shared.get("ansible_user")
    return f"-o ProxyJump={f'{user}@' if user else ''}{_bracketed(bastion['public_ip'])}"


def _url(host: str, port: int) -> str:
    return f"https://{_bracketed(host)}:{port}"


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def _present(**named: Any) -> dict[str, Any]:
    return {name: value for name, value in named.items() if value}


class _Dumper(yaml.SafeDumper):
    """Ansible trusts an inventory file, so text that looks like a template is marked as none."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_data(self, data: Any) -> yaml.Node:
        if isinstance(data, str):
            text = str(data)
            return self.represent_scalar("!unsafe", text) if is_template(text) else self.represent_str(text)
        return self.represent_int(int(data)) if isinstance(data, int) else super().represent_data(data)
