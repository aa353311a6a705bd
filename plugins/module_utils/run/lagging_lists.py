"""Waits until a cloud's lists show what has been written, because a plan from an older list would repeat the write.

A task knows its own writes. The next task does not know them, so a task reads the changed lists again before it ends.
provision.yml saves those requests: its plan tells each task what the earlier tasks create, and the task checks that in
the lists that it reads anyway.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

from ..engine.adapter import LIST_LAG_SECONDS, Cloud
from ..engine.executor import Outcome
from ..engine.plan import AnyChange
from ..engine.queries import AnyQuery, with_id
from ..engine.runtime import in_parallel
from ..model import resources as model
from ..model.errors import CloudError, some
from ..model.marks import digest
from ..model.resources import DnsRecord, FloatingIP, LoadBalancer, Port, Resource, Server, Status

# What a later task of provision.yml uses of the work of an earlier one.
_USED_BY_LATER_TASKS = (
    model.Network,
    model.Subnet,
    model.Router,
    model.NatGateway,
    model.Firewall,
    LoadBalancer,
    Server,
    Port,
    FloatingIP,
)
# Not Kubernetes objects, which a controller may create again at once.
_IN_THE_CLOUD = (
    *_USED_BY_LATER_TASKS,
    model.Vpc,
    model.NatGatewayAddress,
    model.RouterInterface,
    model.SshKey,
    model.PlacementGroup,
    model.Volume,
    model.MarkerTag,
    model.Certificate,
    DnsRecord,
)
_NOUNS = {"create": "creation", "update": "update", "delete": "deletion"}
EARLIER_RESOURCES = "earlier_resources"  # the option that holds the result of `earlier_resources`


def earlier_resources(changes: Sequence[AnyChange]) -> dict[str, list[str]]:
    """Return what a task must find in the cloud after these planned changes: by kind, a digest for each resource."""
    launches = [change.after.launch for change in changes if isinstance(change.after, Server)]
    given_to_servers = {used for launch in launches if launch for used in (launch.port_id, launch.address_id)}
    digests = defaultdict(list)
    # A floating IP can be moved several times, or be moved and then released. Only its last change counts.
    last = {change.resource.id: change for change in changes if isinstance(change.resource, FloatingIP)}
    for change in changes:
        after = change.after
        if isinstance(after, FloatingIP) and last[after.id] is not change:
            continue
        is_new = change.before is None or isinstance(after, FloatingIP)
        if is_new and isinstance(after, _USED_BY_LATER_TASKS) and after.mark:
            digests[after.kind].append(_digest(after, _is_connected(after) or after.id in given_to_servers))
    return dict(digests)


class LaggingLists:
    """Answers the queries of one task. It reads a list again for as long as that lacks an earlier write."""

    def __init__(self, cloud: Cloud, cluster: str, earlier: Mapping[str, Any]) -> None:
        self._cloud, self._cluster = cloud, cluster
        self._earlier = {kind: Counter(map(str, found)) for kind, found in earlier.items() if isinstance(found, list)}
        self.errors: list[CloudError] = []  # any of these must stop the task before its first write
        self._earlier_balancer_ids: set[str] = set()
        self._written: list[AnyChange] = []
        self._checked: dict[AnyQuery, int] = {}  # how many of the writes came before the query's latest answer

    def expect(self, outcome: Outcome) -> None:
        """Remember this task's writes. A deletion that is not waited for may stay in the list for any time."""
        pending = set(outcome.pending)
        self._written += [change for change in outcome.made if change.after or change not in pending]
        if outcome.made:
            # This task may have changed or deleted those resources.
            self._earlier, self._earlier_balancer_ids = {}, set()

    def read(self, query: AnyQuery) -> Sequence[Resource]:
        """Answer a query with a list that shows the earlier writes, if the cloud returns one in time."""
        listed = self._cloud.read(query)
        if query.search and query.kind is not DnsRecord:
            return listed
        return self._with_own_writes(query, self._with_earlier_resources(query, listed))

    def _with_earlier_resources(self, query: AnyQuery, listed: Sequence[Resource]) -> Sequence[Resource]:
        """Return a list that has the resources of the earlier tasks, or else the latest one, with an error."""
        if query.id:
            # The details of a load balancer come from further lists.
            return self._wait(query, listed, _lacks_listeners) if query.id in self._earlier_balancer_ids else listed
        listed = self._wait(query, listed, lambda now: self._lacks_earlier(query, now))
        if missing := self._lacks_earlier(query, listed):
            cause = f"after {self._most_seconds} s, the cloud's list is still {missing}"
            remedy = "Look for them in the cloud's console. Run again when they are listed, or if they are deleted"
            self.errors.append(CloudError(f"Cluster {self._cluster!r}", cause, remedy))
        if query.kind is LoadBalancer and (expected := self._earlier.get(LoadBalancer.kind)):
            new = [found for found in listed if expected.keys() & {_digest(found, False), _digest(found, True)}]
            self._earlier_balancer_ids |= {found.id for found in new}
        return listed

    def _with_own_writes(self, query: AnyQuery, listed: Sequence[Resource]) -> Sequence[Resource]:
        """Return a list that shows this task's writes, or else the latest one, with a warning."""
        unchecked = self._unchecked(query)
        self._checked[query] = len(self._written)
        listed = self._wait(query, listed, lambda now: self._lacks_own(query, unchecked, now))
        if missing := self._lacks_own(query, unchecked, listed):
            self._cloud.runtime.warnings.append(
                f"The cloud has accepted a change, but after {self._most_seconds} s its list is still {missing}. "
                "Look at the cloud's console before you run this again, because the next run may repeat the change."
            )
        return listed

    def wait_for_own_writes(self) -> None:
        """Read again each list that this task has read and then changed. An error is only a warning."""
        self._cloud.runtime.list_cache.invalidate()
        balancer_ids = {change.after.id for change in self._written if isinstance(change.after, LoadBalancer)}
        deleted_ids = {change.resource.id for change in self._written if change.after is None}
        lists = [query for query in self._checked if not query.id]
        details: list[AnyQuery] = [with_id(LoadBalancer, balancer_id) for balancer_id in balancer_ids - deleted_ids]
        try:
            for queries in (lists, details):  # the details reuse the lists
                in_parallel(self.read, [query for query in queries if self._unchecked(query)])
        except CloudError as error:
            self._cloud.runtime.warnings.append(f"The changes are made, but they could not be read back. {error}")

    @property
    def _most_seconds(self) -> str:
        return f"{LIST_LAG_SECONDS * self._cloud.runtime.deadline.pace:g}"

    def _wait(
        self, query: AnyQuery, listed: Sequence[Resource], lacks: Callable[[Sequence[Resource]], str | None]
    ) -> Sequence[Resource]:
        if not lacks(listed):
            return listed
        return self._cloud.runtime.watcher.until(
            query, lambda: self._cloud.read(query), lacks, "The cloud's list", max_wait=LIST_LAG_SECONDS
        )

    def _lacks_earlier(self, query: AnyQuery, listed: Sequence[Resource]) -> str | None:
        """Return which resources of the earlier tasks the list lacks, or None."""
        expected = self._earlier.get(query.kind.kind) if query.kind in _USED_BY_LATER_TASKS else None
        if not expected or query.cluster not in ("", self._cluster):
            return None
        shown = Counter(_digest(resource, False) for resource in listed if resource.mark)
        shown.update(_digest(resource, True) for resource in listed if resource.mark and _is_connected(resource))
        missing = (expected - shown).total()
        noun = query.kind.kind.replace("_", " ").replace(" ip", " IP")
        return f"without {missing} of the {noun}s that an earlier task of this run created" if missing else None

    def _unchecked(self, query: AnyQuery) -> list[AnyChange]:
        """Return the last write to each resource in the query's list, if it came after the query's latest answer."""
        written = self._written[self._checked.get(query, 0) :]
        return list({change.resource.id: change for change in written if _answers(query, change.resource)}.values())

    def _lacks_own(self, query: AnyQuery, changes: Sequence[AnyChange], listed: Sequence[Resource]) -> str | None:
        """Return which of this task's changes the list lacks, or None."""
        by_id = {resource.id: resource for resource in listed} if changes else {}
        missing = [
            f"the {_NOUNS[change.action]} of {change.resource.noun} {change.resource.name or change.resource.id}"
            for change in changes
            if not self._is_shown(change, by_id.get(change.resource.id), has_details=bool(query.id))
        ]
        return f"without {some(missing, most=3)}" if missing else None

    def _is_shown(self, change: AnyChange, listed: Resource | None, has_details: bool) -> bool:
        before, after = change.before, change.after
        if after is None:
            return listed is None or listed.status is Status.DELETING
        if before is None:
            # Some clouds keep a resource's mark or a server's addresses in a list of their own.
            if listed is None or after.mark not in (None, listed.mark):
                return False
            if has_details and isinstance(after, LoadBalancer) and after.listeners:
                return not _lacks_listeners([listed])
            return listed.is_busy or _is_connected(listed) or not _is_connected(after)
        if listed is None or listed.is_busy:
            return True  # something else has deleted it since, or the next task waits for it
        # A cloud may store a value in another form. So only a resource that looks exactly as before counts as old.
        skip = ("status", *(() if has_details else self._cloud.adapters[type(after)].missing_from_poll))
        old, new, now = (dict(_values(resource, skip)) for resource in (before, after, listed))
        changed = [name for name in new if new[name] != old[name]]
        return not changed or any(now[name] != old[name] for name in changed)


def _answers(query: AnyQuery, resource: Resource) -> bool:
    """Return whether the answer to the query has this resource, if it exists."""
    if resource.__class__ is not query.kind or query.kind not in _IN_THE_CLOUD or not resource.id:
        return False
    if isinstance(resource, DnsRecord) and query.search:
        return resource.dns_zone == query.search
    return query.id in ("", resource.id) and (not query.cluster or resource.belongs_to(query.cluster))


def _lacks_listeners(listed: Sequence[Resource]) -> str | None:
    """Return what the details of a new load balancer lack, or None."""
    for balancer in listed:
        if isinstance(balancer, LoadBalancer) and (balancer.listeners or balancer.status is not Status.ACTIVE):
            return None
    return "without the listeners of the new load balancer"


def _is_connected(resource: Resource) -> bool:
    """Return whether a server or a load balancer is on a network, or a port or a floating IP is attached."""
    if isinstance(resource, LoadBalancer):
        return bool(resource.subnet_id)
    if isinstance(resource, Server):
        return bool(resource.private_ip)
    if isinstance(resource, Port):
        return bool(resource.device_id)
    return isinstance(resource, FloatingIP) and bool(resource.target_id)


def _digest(resource: Resource, is_connected: bool) -> str:
    """Identify a resource by its mark, because a plan does not know the id of a new one."""
    token = replace(resource.mark, scope="").token if resource.mark else ""  # an adapter adds the scope
    return digest(f"{token} {is_connected}")


def _values(resource: Resource, skip: Iterable[str]) -> Iterator[tuple[str, object]]:
    """Yield the fields that an update can change, and the attributes in the mark."""
    for field in fields(resource):
        if field.compare and field.name not in (*skip, "name"):
            yield field.name, getattr(resource, field.name)
    yield "attributes", dict(resource.mark.attributes) if resource.mark else {}
