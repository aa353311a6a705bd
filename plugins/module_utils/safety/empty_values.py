"""An empty value is not consent: finds the dangerous changes that follow from a key that is present but empty. Pure."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from ..cluster import api, membership
from ..engine.plan import AnyChange
from ..engine.state import CloudState
from ..model.errors import CloudError, some
from ..model.marks import Part
from ..model.place import Place
from ..model.resources import ANYWHERE, Firewall, FloatingIP, LoadBalancer, Resource, Role, Server, Status
from ..options.empty_keys import ITEM, EmptyKey
from ..resources.instance_group.plan import expected_groups
from ..resources.instance_group.status import group_status
from ..resources.load_balancer.address import address_mark
from . import dangers
from .dangers import API, PUBLIC_ADDRESS, Danger, Deletion, Opening
from .openings import from_outside, openings
from .request import Request

_REMOVE = "remove the key"
# The keys that make a member out of date, where they are not the group's key of that name.
_KEYS_OF_FIELD = {
    "user_data": ("{group}.user_data", "{group}.user_data_file"),
    "ssh_public_key": ("ssh.public_key", "ssh_public_key"),
    "volumes": ("{group}.volumes" + ITEM,),
    "zones": ("{group}.zones" + ITEM,),
}


@dataclass(frozen=True)
class _Cause:
    """A key whose default leads to a dangerous change."""

    path: str
    how_to_mean_it: str = _REMOVE


def place_keys(request: Request, defaulted_options: Collection[str]) -> list[EmptyKey]:
    """The empty keys that left the choice of the cloud, the account or the region to the environment."""
    paths = [path for option in defaulted_options for path in (option, f"credentials.{option}")]
    return [key for key in request.empty_keys if any(map(key.covers, paths))]


def warnings(request: Request, place: Place, defaulted_options: Collection[str]) -> Iterator[str]:
    for key in place_keys(request, defaulted_options):
        yield f"{key.label} is empty, so the default is used. This run acts on {place}."


def errors(
    state: CloudState, changes: Sequence[AnyChange], request: Request, place: Place, defaulted_options: Collection[str]
) -> Iterator[CloudError]:
    if not request.empty_keys or not changes:
        return
    found = _dangers_to_what_exists(state, changes, request)
    if found or request.is_removal:
        for key in place_keys(request, defaulted_options):
            what = some(found) or f"remove a part of cluster {request.cluster!r}"
            cause = f"it is empty, so the run falls back to {place}, where it would {what}"
            yield CloudError(key.label, cause, f"Give it a value. If you mean that place, {_REMOVE}")
    if not found:
        return
    causes = _Causes(state, changes, request)
    blamed: dict[tuple[EmptyKey, str], list[Danger]] = defaultdict(list)
    for danger in found:
        for possible in causes.of(danger):
            for key in request.empty_keys:
                if key.covers(possible.path) and danger not in blamed[key, possible.how_to_mean_it]:
                    blamed[key, possible.how_to_mean_it].append(danger)
    for (key, how_to_mean_it), following in blamed.items():
        if key.path.endswith(ITEM):
            cause = f"one of its items is empty, and without that item the run would {some(following)}"
            remedy = "Give the item its value. If you mean that change, remove the empty item"
            yield CloudError(key.label.removesuffix(ITEM), cause, remedy)
        else:
            cause = f"it is empty, and with its default the run would {some(following)}"
            yield CloudError(key.label, cause, f"Give it a value. If you mean that change, {how_to_mean_it}")


def _dangers_to_what_exists(state: CloudState, changes: Sequence[AnyChange], request: Request) -> list[Danger]:
    opened = from_outside(state, changes, request, openings(state, changes, request))
    if not all(opening.was_restricted for opening in opened):
        # A new firewall or load balancer exposes something only if there are servers behind it already.
        is_running = any(server.has_run for server in state.owned_by(Server, request.cluster))
        opened = [opening for opening in opened if opening.was_restricted or is_running]
    return [*dangers.deletions(changes), *opened]


class _Causes:
    """Tells which keys lead to a dangerous change. An empty key that has nothing to do with it stops nothing."""

    def __init__(self, state: CloudState, changes: Sequence[AnyChange], request: Request) -> None:
        self.state, self.request = state, request
        want = request.groups
        specs, key = expected_groups(want) if want and want.state == "present" else ((), None)
        present = membership.by_group(membership.members(state, request.cluster)) if specs else {}
        self.groups = {spec.name: group_status(spec, present.get(spec.name, []), key, state=state) for spec in specs}
        deleted = {resource.id for resource in dangers.deleted_resources(changes)}
        members = [member for group in self.groups.values() for member in group.all_members]
        self.staying = {member.slot for member in members if member.server.id not in deleted}

    def of(self, danger: Danger) -> Iterator[_Cause]:
        if self.request.approved is None:
            yield _Cause("approved_plan", f"{_REMOVE}. The run then needs no approved plan")
        if isinstance(danger, Deletion):
            yield from self._of_deletion(danger.resource)
            return
        if isinstance(danger.resource, LoadBalancer) and not danger.was_restricted:
            yield _Cause("api.load_balancer", "write load_balancer: true")
        if danger.source == PUBLIC_ADDRESS:
            yield from self._of_public_address(danger)
        else:
            yield from self._of_range(danger)

    def _of_deletion(self, resource: Resource) -> Iterator[_Cause]:
        mark = resource.mark
        if mark is None:
            if isinstance(resource, LoadBalancer) and self._could_ask_services():
                yield _Cause(
                    "kubeconfig", f"{_REMOVE}. The run then cannot see whether a Service asks to keep its load balancer"
                )
        elif isinstance(resource, Server):
            yield from self._of_server(resource, mark.group)
        elif isinstance(resource, FloatingIP) and mark.part == Part.BALANCER_ADDRESS:
            yield _Cause("address")
            # Teardown releases the address with or without the rest of that section, so only the key itself counts.
            is_key_empty = any(key.path == "api.address" for key in self.request.empty_keys)
            if is_key_empty and mark == address_mark(mark.cluster, api.api_mark(mark.cluster).name):
                yield _Cause("api.address")
        elif isinstance(resource, FloatingIP) and (mark.group, mark.index) in self.staying:
            yield _Cause(f"groups[{mark.group}].public_ip", "write public_ip: false")

    def _could_ask_services(self) -> bool:
        return any(server.status is Status.ACTIVE for server in self.state.owned_by(Server, self.request.cluster))

    def _of_server(self, server: Server, name: str) -> Iterator[_Cause]:
        want, group, path = self.request.groups, self.groups.get(name), f"groups[{name}]"
        if want is None:
            return
        if group is None:
            if want.prune:
                yield _Cause(f"groups{ITEM}")
        elif self.request.is_roll:
            for field in group.outdated.get(server.id, ()):
                # User data has two keys. While one of them has a value, the other may well be empty.
                if field != "user_data" or not group.spec.user_data_text:
                    templates = _KEYS_OF_FIELD.get(field, (f"{{group}}.{field}",))
                    yield from (_Cause(template.format(group=path)) for template in templates)
            if not self.state.capabilities.network_has_gateway and not membership.public_addresses(
                self.state, [server]
            ):
                yield _Cause(f"{path}.public_ip", "write public_ip: true")  # its successor would be public
        elif (
            group.excess
            and want.reset_omitted
            and any(spec.name == name and spec.count is None for spec in want.groups)
        ):
            yield _Cause(f"{path}.count", f"write count: {group.target}")
            yield _Cause(f"{path}.min_size", f"write count: {group.target}")

    def _of_public_address(self, opening: Opening) -> Iterator[_Cause]:
        mark = opening.resource.mark
        if isinstance(opening.resource, LoadBalancer):
            yield _Cause("api.public", "write public: true")
            yield _Cause("api.allowed_cidrs", f"write allowed_cidrs: [{ANYWHERE}]")
        elif mark:
            yield _Cause(f"groups[{mark.group}].public_ip", "write public_ip: true")
            if self._serves_api(mark.group):
                yield _Cause("api.public", "write public: true")

    def _serves_api(self, name: str) -> bool:
        want, group = self.request.groups, self.groups.get(name)
        return bool(want and group and not want.api.load_balancer and group.spec.role is Role.CONTROL_PLANE)

    def _of_range(self, opening: Opening) -> Iterator[_Cause]:
        resource, want, all_members = opening.resource, self.request.groups, f"write allowed_cidrs: [{ANYWHERE}]"
        if opening.service == API and opening.source == ANYWHERE:
            yield _Cause("api.allowed_cidrs", all_members)
            if isinstance(resource, Firewall) and not (want and want.api.load_balancer):
                yield _Cause("api.public", "write public: true")
        if isinstance(resource, LoadBalancer) and opening.source == ANYWHERE:
            yield from (_Cause(path, all_members) for path in self._empty_in_items("listeners", "allowed_cidrs"))
        if isinstance(resource, Firewall) and resource.mark:
            rules = f"groups[{resource.mark.group}].rules"
            yield from (_Cause(path, "write protocol: tcp") for path in self._empty_in_items(rules, "protocol"))

    def _empty_in_items(self, list_path: str, name: str) -> list[str]:
        paths = (key.path for key in self.request.empty_keys)
        return [path for path in paths if path.startswith(f"{list_path}[") and path.endswith(f"].{name}")]
