"""Reads and checks a group of servers, for the cluster file and the modules."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..model import words
from ..model.errors import CloudError
from ..model.resources import Role
from . import nodes, values
from .sections import key, key_or_others, sections

MAX_SERVERS = 1000
MAX_GROUPS = 50
MAX_VOLUMES = 7

role = values.choice(
    *Role, aliases={"master": Role.CONTROL_PLANE, "node": Role.WORKER, "workers": Role.WORKER, "nodes": Role.WORKER}
)
_count = values.integer(0, MAX_SERVERS)
_volume_name = values.matching(
    r"[a-z]([a-z0-9-]{0,20}[a-z0-9])?", "at most 22 lower-case letters, digits and dashes, beginning with a letter"
)


def amount(value: Any) -> str:
    """Read a number of members, or a percentage of the group."""
    found = re.fullmatch(r"([0-9]{1,4})\s*(%?)", str(value).strip())
    if not found or int(found[1]) > (100 if found[2] else MAX_SERVERS):
        raise values.Invalid(
            f"{values.shown(value)} is neither a number of servers nor a percentage", "Write it like 2 or 25%"
        )
    return f"{int(found[1])}{found[2]}"


def _ports(value: Any) -> str:
    first, last = values.port_range(value)
    return str(first) if first == last else f"{first}-{last}"


class UserDataFile(str):
    """The path of a file with user data, and the content that the file had when the options were read.

    It is a string so that results and messages show the path. They never show the content, which may hold secrets.
    """

    content: str


def _user_data_file(value: Any) -> UserDataFile:
    content = values.file_content(value)
    file = UserDataFile(values.text(value))
    file.content = content
    return file


@dataclass(frozen=True)
class VolumeSpec:
    """A data volume that each member of a group gets."""

    name: str = key(_volume_name, "", required=True)
    size_gb: int = key(values.integer(1, 16384), 1, required=True)
    mount: str | None = key(nodes.mount_path)
    type: str | None = key(values.text)


@dataclass(frozen=True)
class RuleSpec:
    """A firewall rule of a group."""

    protocol: str = key(values.choice("tcp", "udp", "icmp"), "tcp")
    ports: tuple[str, ...] = key(values.list_of(_ports), ())
    cidrs: tuple[str, ...] = key_or_others(values.list_of(values.cidr), (), "groups", "load_balancers")
    groups: tuple[str, ...] = key(values.list_of(values.text), ())
    load_balancers: tuple[str, ...] = key(values.list_of(values.text), ())


@dataclass(frozen=True)
class GroupSpec:
    """One group's keys. None means "left out": provisioning uses a default, and instance_group_info ignores it."""

    name: str = key(values.short_name, "", required=True)
    role: Role | None = key(role)
    count: int | None = key(_count)
    min_size: int | None = key(_count)
    max_size: int | None = key(_count)
    size: str | None = key(values.text)
    image: str | None = key(values.text)
    zones: tuple[str, ...] = key(values.list_of(values.text), ())
    public_ip: bool | None = key(values.boolean)
    root_volume_gb: int | None = key(values.integer(1, 16384))
    root_volume_type: str | None = key(values.text)
    allow_size_without_disk: bool | None = key(values.boolean)
    config_drive: bool | None = key(values.boolean)
    volumes: tuple[VolumeSpec, ...] | None = sections(VolumeSpec, None)
    rules: tuple[RuleSpec, ...] | None = sections(RuleSpec, None)
    trust_members: bool | None = key(values.boolean)
    tags: tuple[str, ...] | None = key(values.list_of(values.text))
    labels: Mapping[str, str] | None = key(nodes.labels)
    taints: tuple[str, ...] = key(nodes.taints, ())  # each is key=value:Effect or key:Effect
    ssh_user: str | None = key(values.user_name)
    user_data: str | None = key(values.secret_text, secret=True)
    user_data_file: UserDataFile | None = key(_user_data_file)
    max_surge: str | None = key(amount)
    max_unavailable: str | None = key(amount)

    @property
    def wanted_count(self) -> int:
        return self.target_size(1)

    def target_size(self, otherwise: int) -> int:
        """Return count or, if it is left out, `otherwise` limited to min_size and max_size."""
        if self.count is not None:
            return self.count
        return min(max(otherwise, self.min_size or 0), MAX_SERVERS if self.max_size is None else self.max_size)

    def with_defaults(self) -> GroupSpec:
        """Return the group as a cluster file means it, where a key that is left out has its default."""
        return replace(
            CompleteGroup(**vars(self)),
            role=self.role or Role.WORKER,
            count=self.wanted_count,
            root_volume_gb=self.root_volume_gb or 0,
            volumes=self.volumes or (),
            tags=self.tags or (),
            user_data=self.user_data or "",
        )

    @property
    def user_data_text(self) -> str | None:
        """The user data from either key, before its placeholders are filled."""
        return self.user_data_file.content if self.user_data_file else self.user_data


@dataclass(frozen=True)
class CompleteGroup(GroupSpec):
    """A group with its defaults. Where a key is still None, its default depends on the cloud."""


def group_problems(groups: Sequence[GroupSpec]) -> Iterator[CloudError]:
    """Yield an error for each conflict between keys, or between groups."""
    for name, times in values.repeated(group.name for group in groups):
        yield CloudError(f"Group {name!r}", f"it is listed {times} times", "Give each group a name of its own")
    servers = sum(group.wanted_count for group in groups)
    if len(groups) > MAX_GROUPS or servers > MAX_SERVERS:
        cause = (
            f"the cluster has {words.count(len(groups), 'group')} with {words.count(servers, 'server')}, "
            f"which is past the limit of {MAX_GROUPS} groups and {MAX_SERVERS} servers"
        )
        yield CloudError("The groups", cause, "Split the cluster")
    for group in groups:
        yield from (CloudError(f"Group {group.name!r}", cause, remedy) for cause, remedy in _problems_of(group))


def _problems_of(group: GroupSpec) -> Iterator[tuple[str, str]]:
    """Yield the cause and the remedy for each conflict between one group's keys."""
    if group.user_data and group.user_data_file:
        yield "it has both user_data and user_data_file", "Remove one of them"
    yield from _volume_problems(group.volumes or ())
    if group.role is Role.BASTION and group.public_ip is False:
        yield "a bastion is always public", "Remove public_ip"
    yield from _count_problems(group)
    yield from _rule_problems(group.rules or ())


def _volume_problems(volumes: Sequence[VolumeSpec]) -> Iterator[tuple[str, str]]:
    if len({volume.name for volume in volumes}) < len(volumes):
        yield "two of its volumes have the same name", "Give each volume a name of its own"
    for mount, times in values.repeated(volume.mount for volume in volumes):
        yield f"{times} of its volumes have the mount {mount}", "Give each volume a path of its own"
    if len(volumes) > MAX_VOLUMES:
        yield f"it has {len(volumes)} volumes", f"Give a server at most {MAX_VOLUMES}"


def _count_problems(group: GroupSpec) -> Iterator[tuple[str, str]]:
    least = group.min_size or 0
    most = MAX_SERVERS if group.max_size is None else group.max_size
    if least > most:
        yield f"its min_size of {group.min_size} is above its max_size of {most}", "Lower min_size or raise max_size"
    elif group.count is not None and not least <= group.count <= most:
        yield f"its count of {group.count} is outside min_size and max_size", "Change count, min_size or max_size"


def _rule_problems(rules: Sequence[RuleSpec]) -> Iterator[tuple[str, str]]:
    for rule in rules:
        if rule.protocol == "icmp" and rule.ports:
            yield "a rule for icmp has ports", "Remove the ports"
        if rule.protocol != "icmp" and not rule.ports:
            yield f"a rule for {rule.protocol} has no ports", "List the ports, or write 1-65535 for all"
