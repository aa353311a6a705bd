"""Plans all that one member consists of: its port, public address, volumes and server. Parts that exist are reused."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

from ...cluster import api, membership, networking
from ...cluster.id_names import describe_id
from ...cluster.membership import Member
from ...cluster.zones import zones_of
from ...engine.placeholders import is_placeholder
from ...engine.plan import AnyChange, Plan
from ...engine.state import CloudState, duplicate
from ...model import names
from ...model.capabilities import AddressMode, FirewallMode, KeyMode
from ...model.errors import CloudError, PrerequisiteMissing
from ...model.marks import Mark, Part, digest
from ...model.resources import (
    Firewall,
    FloatingIP,
    Launch,
    PlacementGroup,
    Port,
    Resource,
    Role,
    Server,
    SshKey,
    Status,
    Subnet,
    Volume,
)
from ...options.groups import GroupSpec, VolumeSpec
from ...options.modules.instance_group import InstanceGroupOptions
from ..firewall import firewall_ids
from ..tags import tagged
from . import sizes_images, user_data

R = TypeVar("R", bound=Resource)


class MemberCreator:
    def __init__(self, plan: Plan, state: CloudState, want: InstanceGroupOptions) -> None:
        self.plan, self.state, self.want = plan, state, want
        self.capabilities, self.cluster = state.capabilities, want.cluster
        self._parts: dict[type[Resource], dict[Mark | None, list[Resource]]] = {}
        self._placements: dict[tuple[str, str], str] = {}
        self._single_server_endpoint: api.Endpoint | None = None

    @cached_property
    def subnet(self) -> Subnet:
        return networking.require_subnet(self.state, self.cluster, self.want.network, self.want.subnet)

    def is_public(self, group: GroupSpec) -> bool:
        """Without a router, a public address is a server's only way out."""
        serves_api = group.role is Role.CONTROL_PLANE and not self.want.api.load_balancer and self.want.api.public
        if group.role is Role.BASTION or serves_api:
            return True
        return not self.capabilities.network_has_gateway if group.public_ip is None else group.public_ip

    def free_numbers(self, group: GroupSpec, taken: Collection[int], how_many: int) -> list[int]:
        """The lowest ones, with those that still have volumes first.

        Among them, a port or an address tells one whose replacement was cut short from one that a scale-down left.
        """
        if not how_many:
            return []

        def having(kind: type[Resource], part: str) -> set[int]:
            marks = (resource.mark for resource in self.state.owned_by(kind, self.cluster, part))
            return {mark.index for mark in marks if mark and mark.group == group.name}

        stored = having(Volume, Part.VOLUME)
        addressed = having(FloatingIP, Part.MEMBER_ADDRESS) | having(Port, Part.PORT)
        free = {*stored, *addressed, *range(1, len(taken) + how_many + 1)} - {0, *taken}
        return sorted(free, key=lambda index: (index not in stored, index not in addressed, index))[:how_many]

    def zone_for(self, group: GroupSpec, index: int, used: Sequence[str], former: str | None = None) -> str:
        """Where the number's volumes are; else the `former` zone, if it is still listed; else the emptiest."""
        zones = zones_of(self.state, self.cluster, group)
        kept = (self.part(Volume, self._volume_mark(group, index, spec)) for spec in self._volume_specs(group, index))
        anchored = next((volume.zone for volume in kept if volume), None)
        if anchored and (anchored in zones or self.capabilities.resources_are_zonal):
            return anchored
        if former and (
            former in zones
            or (self.capabilities.resources_are_zonal and not group.zones and not self.want.reset_omitted)
        ):
            return former
        return min(zones, key=used.count)

    def part(self, kind: type[R], mark: Mark) -> R | None:
        if kind not in self._parts:
            index = defaultdict(list)
            for resource in self.state.owned_by(kind, self.cluster):
                index[resource.mark].append(resource)
            self._parts[kind] = dict(index)  # type: ignore[arg-type]
        found = [item for item in self._parts[kind].get(mark, ()) if isinstance(item, kind)]
        if len(found) > 1:
            raise duplicate(found)
        return found[0] if found else None

    def launch(
        self, group: GroupSpec, index: int, zone: str, replacing: AnyChange | None = None, joining: str = ""
    ) -> Server:
        """`replacing` deletes the server that has this number now; its port, address and volumes pass on."""
        group = replace(group, volumes=self._volume_specs(group, index))
        group, name = group.with_defaults(), names.member(self.cluster, group.name, index)
        size, image = sizes_images.size_of(self.state, group, zone), sizes_images.image_of(self.state, group, zone)
        former = replacing.resource.id if replacing else ""
        port = self._port(group, index, name, former) if self.capabilities.has_ports else None
        public = self.is_public(group)
        ip = self._new_members_address(group, index, zone, port, former) if public else None
        volumes = [self._volume(group, index, zone, spec, former, replacing) for spec in group.volumes or ()]
        if group.role is Role.CONTROL_PLANE and not self.want.api.load_balancer:
            # For its own user data. The other members get the addresses that only its creation tells, below.
            self._single_server_endpoint = api.Endpoint(ip.address if ip else "", port.address if port else "")
        launch = Launch(
            size_id=size.id,
            image_id=image.id,
            subnet_id=self.subnet.id,
            port_id=port.id if port else "",
            address_id=ip.id if ip and not port else "",
            key_id=self._key_id,
            public_key=self.want.ssh_public_key or "",
            placement_id=self._placement_id(group, zone),
            root_volume_gb=group.root_volume_gb or 0,
            volume_ids=tuple(volume.id for volume, _change in volumes),
            public=public,
            template=group.user_data_text or "",
            substitutions=self._substitutions(group, name),
        )
        attributes = membership.fingerprints(group, self.want.ssh_public_key or "")
        mark = Mark(self.cluster, Part.MEMBER, group.name, index).with_attributes(
            role=membership.role_attribute(group.role or Role.WORKER),
            user=self.ssh_user(group) or "",
            joining=joining,
            **attributes,
        )
        one_firewall = self.capabilities.firewalls is FirewallMode.ONE_PER_SERVER
        firewalls = self._firewall_ids(group, zone)
        wanted = Server(
            name=name,
            mark=mark,
            zone=zone,
            size=size.name,
            image=image.name,
            private_ip=port.address if port else "",
            firewall_ids=firewalls if one_firewall else frozenset(),
            launch=launch,
        )
        unknown = [] if port else ["private_ip"]
        unknown += ["public_ip"] if public and self.capabilities.member_address is AddressMode.BUILT_IN else []
        reason = f"{str(group.role).replace('_', ' ')}, {size.name}, {image.name}" + (f", in {zone}" if zone else "")
        needs = [replacing, *(change for _volume, change in volumes)]
        server = self.plan.create(tagged(wanted, group.tags), reason, needs, unknown).resource
        if group.role is Role.CONTROL_PLANE and not self.want.api.load_balancer:
            outside = (ip.address if ip else server.public_ip) if self.want.api.public else ""
            self._single_server_endpoint = api.Endpoint(outside, server.private_ip)
            self._warn_of_new_api_address(self._single_server_endpoint)
        return server

    def ssh_user(self, group: GroupSpec) -> str | None:
        return group.ssh_user or self.want.ssh_user

    def repair_address(self, group: GroupSpec, member: Member, present: FloatingIP | None) -> None:
        server, mark = member.server, self._address_mark(group, member.mark.index)
        if self.capabilities.member_address is AddressMode.BUILT_IN:
            return
        if not self.is_public(group):
            ours = self.part(FloatingIP, mark) if group.public_ip is False or self.want.reset_omitted else None
            if ours and ours == present and self._is_the_api(member):
                cause = f"{ours.address} is the API's address, and without public_ip it would be released"
                raise CloudError(ours.label, cause, "If you mean that, first release it with the floating_ip module")
            if ours and (ours == present or not ours.target_id):
                self.plan.delete(ours, f"group {group.name} is not public")
            return
        if present is None and not server.public_ip:
            port = self.part(Port, replace(mark, part=Part.PORT))
            self._address(mark, server.name, server.zone, port or server)

    def repair_volumes(self, group: GroupSpec, member: Member) -> None:
        server = member.server
        for spec in group.volumes or ():
            volume, change = self._volume(group, member.mark.index, server.zone, spec, server.id)
            if volume.server_id != server.id:
                self.plan.update(volume, replace(volume, server_id=server.id), f"attach to {server.name}", [change])

    def _is_the_api(self, member: Member) -> bool:
        control_plane = [
            other for other in membership.members(self.state, self.cluster) if other.role is Role.CONTROL_PLANE
        ]
        return control_plane == [member] and api.api_balancer(self.state, self.cluster) is None

    def _warn_of_new_api_address(self, endpoint: api.Endpoint) -> None:
        in_use = any(member.server.has_run for member in membership.members(self.state, self.cluster))
        if in_use and (is_placeholder(endpoint.public) or is_placeholder(endpoint.private)):
            self.plan.warn(api.NEW_ADDRESS)

    def _volume_specs(self, group: GroupSpec, index: int) -> tuple[VolumeSpec, ...]:
        """Where the key is left out, the volumes that this number has."""
        if group.volumes is not None:
            return group.volumes
        marked = [
            (volume, volume.mark) for volume in self.state.owned_by(Volume, self.cluster, Part.VOLUME) if volume.mark
        ]
        own = [(volume, mark) for volume, mark in marked if (mark.group, mark.index) == (group.name, index)]
        return tuple(VolumeSpec(mark.name, volume.size_gb) for volume, mark in own)

    def _address_mark(self, group: GroupSpec, index: int) -> Mark:
        return Mark(self.cluster, Part.MEMBER_ADDRESS, group.name, index)

    def _volume_mark(self, group: GroupSpec, index: int, spec: VolumeSpec) -> Mark:
        return Mark(self.cluster, Part.VOLUME, group.name, index, spec.name)

    def _firewall_ids(self, group: GroupSpec, zone: str) -> frozenset[str]:
        if not self.state.owned_by(Firewall, self.cluster, Part.FIREWALL):
            self.plan.warn(
                f"Cluster {self.cluster} has no firewall yet. Run the firewall module to protect its servers."
            )
        return firewall_ids(self.state, self.cluster, group.name, zone)

    def _port(self, group: GroupSpec, index: int, name: str, former: str) -> Port:
        mark = Mark(self.cluster, Part.PORT, group.name, index)
        have = self.part(Port, mark)
        if have is None:
            wanted = Port(
                name=name,
                mark=mark,
                network_id=self.subnet.network_id,
                subnet_ids=(self.subnet.id,),
                firewall_ids=self._firewall_ids(group, ""),
                allowed_cidrs=frozenset(self.want.pod_cidrs),
            )
            return self.plan.create(wanted, f"in {self.subnet.cidr}", unknown=["address"]).resource
        if have.device_id not in ("", former):
            cause = f"it is meant for a new member, but {describe_id(self.state, have.device_id)} uses it"
            raise CloudError(have.label, cause, "Detach it from there, or run again if that server is being deleted")
        return have

    def _new_members_address(
        self, group: GroupSpec, index: int, zone: str, port: Port | None, former: str
    ) -> FloatingIP | None:
        if self.capabilities.member_address is AddressMode.BUILT_IN:
            return None
        on_port = (ip for ip in self.state.all(FloatingIP) if port and ip.target_id == port.id)
        name = names.member(self.cluster, group.name, index)
        return next(on_port, None) or self._address(self._address_mark(group, index), name, zone, port, former)

    def _address(self, mark: Mark, name: str, zone: str, target: Resource | None, former: str = "") -> FloatingIP:
        target_id, zone = target.id if target else "", zone if self.capabilities.resources_are_zonal else ""
        have = self.part(FloatingIP, mark)
        if have and have.target_id not in ("", target_id, former):
            cause = f"{have.address} is meant for {name}, but is attached to {describe_id(self.state, have.target_id)}"
            raise CloudError(have.label, cause, "Detach or move it with the floating_ip module")
        if have and have.zone == zone:
            if target and have.target_id != target_id:
                return self.plan.update(have, replace(have, target_id=target_id), f"attach to {name}").resource
            return have
        holder = self.plan.deletions.get(former)
        stale = self.plan.delete(have, f"it is in {have.zone}, not in {zone}", [holder]) if have else None
        pool = networking.address_pool(self.state, self.subnet)
        fixed = target.address if isinstance(target, Port) else ""
        wanted = FloatingIP(name=name, mark=mark, zone=zone, target_id=target_id, fixed_address=fixed, network_id=pool)
        return self.plan.create(wanted, "the server's public address", [stale], ["address"]).resource

    def _volume(
        self, group: GroupSpec, index: int, zone: str, spec: VolumeSpec, user: str, after: AnyChange | None = None
    ) -> tuple[Volume, AnyChange | None]:
        mark = self._volume_mark(group, index, spec)
        have = self.part(Volume, mark)
        # A server that failed to boot keeps its volumes reserved until it is deleted.
        if not (after and after.resource.status is Status.ERROR):
            self.plan.wait_if_busy(have)
        broken = None
        if have and have.status is Status.ERROR and not have.has_held_data:
            broken = self.plan.delete(have, f"it is in state {have.state}, and is replaced")
            have = None
        if have is None:
            name = f"{names.member(self.cluster, group.name, index)}-{spec.name}"
            wanted = Volume(name=name, mark=mark, zone=zone, size_gb=spec.size_gb)
            change = self.plan.create(wanted, f"{spec.size_gb} GB", [broken])
            return change.resource, change
        if have.server_id not in ("", user):
            cause = f"it is attached to {describe_id(self.state, have.server_id)}, not to the member that it belongs to"
            raise CloudError(have.label, cause, "Detach it from there, or run again if that server is being deleted")
        if spec.size_gb < have.size_gb:
            cause = f"it holds {have.size_gb} GB and cannot shrink to {spec.size_gb} GB"
            self.plan.refuse(have.label, cause, f"Set size_gb to {have.size_gb} or more")
        if spec.size_gb <= have.size_gb:
            return have, None
        have = replace(have, server_id="") if after else have
        reason = f"grow from {have.size_gb} to {spec.size_gb} GB"
        change = self.plan.update(have, replace(have, size_gb=spec.size_gb), reason, [after])
        return change.resource, change

    @cached_property
    def _key_id(self) -> str:
        key = self.want.ssh_public_key
        if not key or self.capabilities.keys is KeyMode.INLINE:
            return ""
        ours = self.state.owned_by(SshKey, self.cluster)
        usable = self.state.all(SshKey) if self.capabilities.keys is KeyMode.REGISTERED_ONCE else ours
        have = next((ssh_key for ssh_key in usable if ssh_key.public_key == key), None)
        if have is None:
            mark = Mark(self.cluster, Part.SSH_KEY, name=digest(key))
            wanted = SshKey(name=names.stem(self.cluster), mark=mark, public_key=key)
            have = self.plan.create(wanted, f"the {key.split()[0]} public key for new servers").resource
        for old in ours:
            if old.public_key != key:
                self.plan.delete(old, "new servers get another key")
        return have.id

    def _placement_id(self, group: GroupSpec, zone: str) -> str:
        if not self.capabilities.has_placement_groups or group.role is not Role.CONTROL_PLANE:
            return ""
        # One for the whole control plane, also where that is a group for each zone.
        mark, zone = Mark(self.cluster, Part.PLACEMENT_GROUP), zone if self.capabilities.resources_are_zonal else ""
        if (mark.part, zone) not in self._placements:
            wanted = PlacementGroup(name=names.stem(self.cluster), mark=mark, zone=zone)
            have = self.state.marked(PlacementGroup, mark, zone)
            have = have or self.plan.create(wanted, "spreads the control plane over different hosts").resource
            self._placements[mark.part, zone] = have.id
        return self._placements[mark.part, zone]

    def _substitutions(self, group: GroupSpec, name: str) -> tuple[tuple[str, str], ...]:
        template = group.user_data_text or ""
        values = {user_data.MEMBER_NAME: name}
        if user_data.API_ADDRESS in template or user_data.API_PRIVATE_ADDRESS in template:
            endpoint = self._endpoint(group)
            values[user_data.API_ADDRESS] = endpoint.address
            values[user_data.API_PRIVATE_ADDRESS] = endpoint.private or endpoint.public
        return tuple((word, value) for word, value in values.items() if word in template)

    def _endpoint(self, group: GroupSpec) -> api.Endpoint:
        subject, spec = f"Group {group.name!r}", self.want.api
        endpoint = self._single_server_endpoint or api.endpoint(self.state, self.cluster, spec)
        if endpoint.address:
            return endpoint
        if not spec.load_balancer and self._single_server_endpoint:
            cloud = self.capabilities.cloud
            cause = (
                "its user data asks for the API address, but that is the server's own address, "
                f"which {cloud} assigns only after the server is created"
            )
            raise CloudError(subject, cause, "Let the server read its address at boot, or use a load balancer")
        balancer = api.api_balancer(self.state, self.cluster) if spec.load_balancer else None
        self.plan.wait_if_busy(balancer)
        cause = "its user data asks for the API address, and the cluster has none yet"
        raise PrerequisiteMissing(subject, cause, "Create the API's load balancer first, and wait for it")
