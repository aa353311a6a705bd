"""Finds a cluster's members and their public addresses, and compares their fingerprints with their group."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from ..engine.state import CloudState
from ..model.marks import Mark, Part, digest
from ..model.resources import FloatingIP, Port, Role, Server, Status
from ..options.groups import GroupSpec

# The attributes in a member's mark, and the keys of a group that they stand for. How a value is digested is stored
# data, so add a new attribute instead of changing one. An attribute that a member lacks is not compared.
_FINGERPRINTS = {
    "size": "size",
    "image": "image",
    "data": "user_data",
    "root": "root_volume_gb",
    "disks": "volumes",
    "key": "ssh_public_key",
}
NO_PREDECESSOR = "yes"  # the value of `Member.joining` if the predecessor is already deleted or never existed


@dataclass(frozen=True)
class Member:
    """A server that belongs to a group of a cluster."""

    server: Server
    mark: Mark

    @property
    def group(self) -> str:
        return self.mark.group

    @property
    def role(self) -> Role:
        return next((role for role in Role if role_attribute(role) == self.mark.attributes.get("role")), Role.WORKER)

    @property
    def slot(self) -> tuple[str, int]:
        """Its group and number. Its port, floating IP and volumes have the same ones in their marks."""
        return self.mark.group, self.mark.index

    @property
    def joining(self) -> str:
        """The id of the member that it replaces, or NO_PREDECESSOR. Empty once its batch of a roll is finished."""
        return self.mark.attributes.get("joining", "")

    @property
    def is_counted(self) -> bool:
        """Whether it counts towards its group's size."""
        return self.server.status is not Status.DELETING and "detached" not in self.mark.attributes


def role_attribute(role: Role) -> str:
    """Return a role as it is spelled in a mark."""
    return role.replace("_", "-")


def members(state: CloudState, cluster: str) -> list[Member]:
    """Return all members, sorted by group and number. Those that are detached or being deleted are included."""
    found = [Member(server, server.mark) for server in state.owned_by(Server, cluster, Part.MEMBER) if server.mark]
    return sorted(found, key=lambda member: (member.group, member.mark.index, member.server.id))


def control_plane(all_members: Sequence[Member]) -> list[Member]:
    """Return the control-plane members, without those that are detached or being deleted."""
    return [member for member in all_members if member.role is Role.CONTROL_PLANE and member.is_counted]


def by_group(all_members: Sequence[Member]) -> dict[str, list[Member]]:
    groups = defaultdict(list)
    for member in all_members:
        groups[member.group].append(member)
    return dict(groups)


def fingerprints(group: GroupSpec, public_key: str | None) -> dict[str, str]:
    """Return a digest of each setting that is given, by its attribute in the mark.

    User data counts as it is written, before its placeholders are filled.
    """
    volumes = group.volumes
    made_from = {
        "size": group.size,
        "image": group.image,
        "data": group.user_data_text,
        "root": None if group.root_volume_gb is None else str(group.root_volume_gb),
        "disks": None if volumes is None else ",".join(sorted(f"{spec.name}={spec.size_gb}" for spec in volumes)),
        "key": public_key,
    }
    return {attribute: digest(value) for attribute, value in made_from.items() if value is not None}


def outdated_fields(member: Member, group: GroupSpec, wanted: dict[str, str]) -> list[str]:
    """Return the keys whose fingerprint differs from the `wanted` one, and "zones" if the zone is not listed."""
    attributes = member.mark.attributes
    fields = [
        _FINGERPRINTS[attribute] for attribute, value in wanted.items() if attributes.get(attribute, value) != value
    ]
    if group.zones and member.server.zone and member.server.zone not in group.zones:
        fields.append("zones")
    return fields


def floating_ips(state: CloudState, servers: Sequence[Server]) -> dict[str, FloatingIP]:
    """Return the floating IP of each of these servers that has one, by server id."""
    if not servers:
        return {}
    everything = state.all(FloatingIP)
    by_id = {ip.id: ip for ip in everything}
    by_target = {ip.target_id: ip for ip in everything if ip.target_id}
    private = {server.private_ip for server in servers}
    # Ports are read only when an address may be on one of these servers.
    if any(ip.fixed_address in private for ip in by_target.values()):
        by_target |= {port.device_id: by_target[port.id] for port in state.all(Port) if port.id in by_target}
    found = {}
    for server in servers:
        launch = server.launch
        planned = (by_target.get(launch.port_id) or by_id.get(launch.address_id)) if launch else None
        if ip := by_target.get(server.id) or planned:
            found[server.id] = ip
    return found


def public_addresses(state: CloudState, servers: Sequence[Server]) -> dict[str, str]:
    """Return the public addresses by server id. A built-in one is preferred, because outbound traffic uses it."""
    floating = {server_id: ip.address for server_id, ip in floating_ips(state, servers).items()}
    return floating | {server.id: server.public_ip for server in servers if server.public_ip}
