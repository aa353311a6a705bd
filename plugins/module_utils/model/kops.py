"""The interface for reading the tags and metadata that kops puts on its resources.

They are used only to report on kops clusters. They are never a reason to delete anything.
"""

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
    """What kops' marks say about one server."""

    group: str = ""  # empty when its marks give none, or more than one
    role: Role | None = None
    needs_update: bool = False
    # The generation numbers of the specifications that the server was created from. They only grow.
    generations: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class EtcdMemberName:
    """The etcd member whose data is on a kops volume."""

    etcd: str  # such as main or events
    name: str


class KopsMarks:
    """Reads kops' marks. Each provider has a subclass. A missing or malformed mark reads as empty, not as an error."""

    # Whether the image that a server shows can be compared with the result of a search for that image.
    shows_image = True

    def cluster(self, resource: Resource) -> str:
        """Return the cluster that the resource is marked for: its real name if that shows, or else its `spelling`."""
        return ""

    def named_for(self, resource: Resource) -> str:
        """Return the cluster that an unmarked resource is named after.

        This counts only for a cluster that also has marked resources.
        """
        return ""

    def spelling(self, cluster: str) -> str:
        """Return the cluster's name as this cloud's marks spell it. Two clusters can have the same spelling."""
        return cluster

    def member(self, server: Server) -> KopsMember:
        return KopsMember()

    def etcd_member(self, volume: Volume) -> EtcdMemberName | None:
        return None


def role(word: str) -> Role | None:
    """Return the role for one of kops' words, such as ControlPlane or Node."""
    return _ROLES.get(word.lower().replace("-", ""))


def value_after(prefix: str, words: Iterable[str]) -> str:
    """Return what follows the prefix in the word that has it. Return "" if none has it, or if several differ."""
    found = {word.removeprefix(prefix) for word in words if word.startswith(prefix)}
    return found.pop() if len(found) == 1 else ""
