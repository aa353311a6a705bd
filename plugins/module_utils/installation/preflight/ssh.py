"""Refuses a cluster to whose servers Ansible could not log in."""

from __future__ import annotations

import ipaddress
import re

from ...cluster import gateways
from ...engine.placeholders import is_placeholder
from ...model.resources import PRIVATE_RANGES, NatGateway, Role
from ...options import values
from ...options.groups import GroupSpec
from ...providers import registry
from ...resources.firewall.rules import SSH_PORT
from .planned import PlannedCluster, groups_subject

# cloud-init's ssh_authorized_keys and ssh_import_id, a script that writes to .ssh, and user data from a URL.
_MAY_BRING_A_KEY = re.compile(r"ssh|\A\s*#include", re.IGNORECASE)


def check_ssh(cluster: PlannedCluster) -> None:
    _check_key(cluster)
    _check_user(cluster)
    if cluster.private_groups and (gateway := gateways.only_entrance(cluster.state, cluster.file.cluster)):
        _check_gateway(cluster, gateway)
        return
    entrances = [group for group in cluster.node_groups if group not in cluster.private_groups]
    if cluster.private_groups:
        bastions = [group for group in cluster.groups if group.role is Role.BASTION]
        entrances += bastions
        if not bastions:
            _check_direct_access(cluster)
    _check_public_access(cluster, entrances)


def _check_key(cluster: PlannedCluster) -> None:
    ssh = cluster.file.ssh
    if ssh.public_key:
        return
    without_key = [
        group
        for group in cluster.groups
        if not _MAY_BRING_A_KEY.search(group.user_data_text or "")
        and (not ssh.private_key_file or cluster.gets_servers(group))
    ]
    if without_key:
        cause = "it is missing. Kubernetes is installed over SSH, so the servers need a key"
        if len(without_key) < len(cluster.groups):
            cause += f". {groups_subject(without_key)} would get no key from user data either"
        remedy = "Set it to your public key or to its path, such as ~/.ssh/id_ed25519.pub"
        cluster.plan.refuse("slipway_ssh.public_key", cause, remedy)


def _check_user(cluster: PlannedCluster) -> None:
    if registry.provider_named(cluster.file.provider).default_ssh_user:
        return
    unknown = {member.group for member in cluster.members if not member.mark.attributes.keys() & {"user", "login"}}
    if groups := [group for group in cluster.groups if group.name in unknown]:
        cause = "the cloud does not say which user the image has, so Ansible cannot log in"
        remedy = "Set slipway_ssh.user, or the group's ssh_user. It is usually ubuntu or debian"
        cluster.plan.refuse(groups_subject(groups), cause, remedy)


def _check_gateway(cluster: PlannedCluster, gateway: NatGateway) -> None:
    """Check the way through the gateway's SSH bastion or, if that is turned off, through a private network."""
    if not gateway.bastion_cidrs:
        if not all(any(map(is_private, _sources(cluster, group))) for group in cluster.private_groups):
            _refuse_closed(cluster)
    elif not cluster.file.ssh.public_key:
        cluster.plan.warn(
            "Ansible connects through the SSH bastion of the NAT gateway, which accepts only the project's SSH keys. "
            "If your key is not among them, set slipway_ssh.public_key."
        )


def _check_public_access(cluster: PlannedCluster, groups: list[GroupSpec]) -> None:
    """Refuse groups that Ansible reaches at their public addresses, if their firewall would not let it in."""
    # An external network may well be a company's private network.
    needs_public_source = not cluster.state.capabilities.has_external_networks
    if not all(_sources(cluster, group) for group in groups):
        _refuse_closed(cluster)
    elif needs_public_source and any(all(map(is_private, _sources(cluster, group))) for group in groups):
        cause = "it has only private ranges, but Ansible connects to the servers' public addresses"
        remedy = "Add the public address that your connections come from"
        cluster.plan.refuse("slipway_ssh.allowed_cidrs", cause, remedy)


def _check_direct_access(cluster: PlannedCluster) -> None:
    """Refuse private servers without a bastion, unless the file shows that the control node is on a private network."""
    groups, subnet = cluster.private_groups, cluster.subnet
    if not all(_sources(cluster, group) for group in groups):
        _refuse_closed(cluster)
    if subnet and not is_placeholder(subnet.cidr) and ipaddress.ip_network(subnet.cidr).is_global:
        return  # the servers' own addresses are public
    if unreachable := [group for group in groups if not any(map(is_private, _sources(cluster, group)))]:
        cause = "the servers have no public address and the cluster has no bastion, so Ansible cannot reach them"
        remedy = (
            "Add a group with role: bastion, or set public_ip: true. If you reach the private network through a VPN "
            "or a jump host of your own, add its private range to slipway_ssh.allowed_cidrs"
        )
        cluster.plan.refuse(groups_subject(unreachable), cause, remedy)


def _refuse_closed(cluster: PlannedCluster) -> None:
    cause = "it allows no IPv4 address. Kubernetes is installed over SSH, so Ansible must reach the servers"
    remedy = "Add the address that your connections come from, such as 198.51.100.7/32"
    cluster.plan.refuse("slipway_ssh.allowed_cidrs", cause, remedy)


def _sources(cluster: PlannedCluster, group: GroupSpec) -> list[ipaddress.IPv4Network]:
    """Return the ranges that may connect to the group's SSH port. The inventory has only IPv4 addresses."""
    cidrs = list(cluster.file.ssh.allowed_cidrs)
    for rule in group.rules or ():
        ranges = map(values.port_range, rule.ports)
        if rule.protocol == "tcp" and any(first <= SSH_PORT <= last for first, last in ranges):
            cidrs += rule.cidrs
    return [ipaddress.IPv4Network(cidr) for cidr in cidrs if ":" not in cidr and cidr != "0.0.0.0/32"]


def is_private(network: ipaddress.IPv4Network) -> bool:
    return any(map(network.subnet_of, PRIVATE_RANGES))
