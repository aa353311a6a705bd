"""How kops marks what it builds. Pure, and only ever read: nothing here is evidence for a deletion."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from .resources import Resource, Role, Server, Volume

_ROLES = {
    "controlplane": Role.CONTROL_PLANE,
    "master": Role.CONTROL_PLANE,
    "node": Role.WORKER,
    "bastion": Role.BASTION,
}


@dataclass(frozen=True)
class KopsMember:
    group: str = ""  # empty when its marks give none, or more than one
    role: Role | None = None
    needs_update: bool = False
    # Counters of the specifications that it was made from, which only grow.
    generations: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class EtcdMember:
    etcd: str  # such as main or events
    name: str


class KopsMarks:
    """Each provider reads kops' marks on its own resources. A missing or odd mark reads as empty, never as an error."""

    # Whether a server's image reads back as something that a look-up of that image returns.
    shows_image = True

    def cluster(self, resource: Resource) -> str:
        """The cluster that it is marked for: by its real name where that shows, else by its `spelling`."""
        return ""

    def named_for(self, resource: Resource) -> str:
        """The cluster that an unmarked one is named after. It counts only for a cluster that has marked resources."""
        return ""

    def spelling(self, cluster: str) -> str:
        """The name as this cloud's marks hold it. Two clusters may share one."""
        return cluster

    def member(self, server: Server) -> KopsMember:
        return KopsMember()

    def etcd_member(self, volume: Volume) -> EtcdMember | None:
        return None


def role(word: str) -> Role | None:
    return _ROLES.get(word.lower().replace("-", ""))


def value_after(prefix: str, words: Iterable[str]) -> str:
    """The rest of the one word with this prefix. Two different ones prove nothing."""
    found = {word.removeprefix(prefix) for word in words if word.startswith(prefix)}
    return found.pop() if len(found) == 1 else ""
