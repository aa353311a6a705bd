"""Clusters that kops built, seen through the same members as ours. Nothing here plans a change."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import TypeVar

from ..engine.state import Account
from ..model.marks import Mark
from ..model.resources import Image, LoadBalancer, Resource, Role, Server, Size, Volume
from ..options.groups import GroupSpec
from .membership import Member, role_fact

R = TypeVar("R", bound=Resource)
KINDS: tuple[type[Resource], ...] = (Server, Volume, LoadBalancer)
_NEEDS_UPDATE = "kops-needs-update"


def clusters(account: Account) -> set[str]:
    account.expect(*KINDS)
    real = _real_names(account)
    marked = (account.can.kops.cluster(one) for kind in KINDS for one in account.all(kind) if not one.mark)
    return {_owner(real, name) for name in marked if name}


def resources(account: Account, kind: type[R], cluster: str) -> list[R]:
    kops, real = account.can.kops, _real_names(account)
    # With no server left, a cluster is found by its real name as well as by its spelling.
    real.setdefault(kops.spelling(cluster), {cluster})
    found = []
    for one in account.all(kind):
        marked = "" if one.mark else kops.cluster(one)
        named = not one.mark and kops.named_for(one) == cluster and cluster in clusters(account)
        if named or (marked and _owner(real, marked) == cluster):
            found.append(one)
    return found


def api_balancer(account: Account, cluster: str) -> LoadBalancer | None:
    return min(resources(account, LoadBalancer, cluster), key=lambda one: (one.name, one.id), default=None)


def members(account: Account, cluster: str) -> list[Member]:
    """With marks of our own form, which exist only here. A group has the role that most of its servers state."""
    servers = sorted(resources(account, Server, cluster), key=lambda server: (server.name, server.id))
    read = [(server, account.can.kops.member(server)) for server in servers]
    roles: dict[str, Counter[Role]] = defaultdict(Counter)
    newest: dict[tuple[str, str], int] = defaultdict(int)
    for _server, one in read:
        roles[one.group].update([one.role] if one.role and one.group else [])
        for counter, value in one.generations.items():
            newest[one.group, counter] = max(newest[one.group, counter], value)
    found = []
    for server, one in read:
        role = next((role for role, _count in roles[one.group].most_common(1)), one.role or Role.WORKER)
        behind = one.group and any(value < newest[one.group, counter] for counter, value in one.generations.items())
        facts = {"role": role_fact(role)} | ({_NEEDS_UPDATE: "yes"} if one.needs_update or behind else {})
        found.append(Member(server, Mark(cluster, "member", one.group, facts=facts)))
    return sorted(found, key=lambda member: member.group)


def outdated_fields(account: Account, member: Member, group: GroupSpec) -> list[str]:
    """These servers have no fingerprints, so only what the cloud shows of them is compared."""
    server, fields = member.server, []
    if _differs(server.size, group.size) and not _same(account.all(Size), server.size, group.size):
        fields.append("size")
    if account.can.kops.shows_image and _differs(server.image, group.image):
        # An image that has been withdrawn can no longer be told from another.
        images = account.find(Image, group.image or "")
        if images and not any(server.image in (image.id, image.name) for image in images):
            fields.append("image")
    return fields + (["kops"] if _NEEDS_UPDATE in member.mark.facts else [])


def _differs(have: str, want: str | None) -> bool:
    return bool(have and want and have != want)


def _same(catalogue: Sequence[Resource], have: str, want: str | None) -> bool:
    return any({have, want} <= {one.id, one.name} for one in catalogue)


def _real_names(account: Account) -> dict[str, set[str]]:
    """The names that servers show, by their spelling."""
    kops, found = account.can.kops, defaultdict(set)
    for server in account.all(Server):
        if not server.mark and (name := kops.cluster(server)):
            found[kops.spelling(name)].add(name)
    # A server that shows only the spelling may merely have been renamed.
    return {spelling: names - {spelling} or names for spelling, names in found.items()}


def _owner(real: dict[str, set[str]], marked: str) -> str:
    """What is marked with a spelling that two clusters share is given to neither."""
    names = real.get(marked, set())
    return next(iter(names)) if len(names) == 1 else marked
