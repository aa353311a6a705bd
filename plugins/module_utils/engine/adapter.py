"""The interface that a provider implements: one adapter for each kind of resource, and the `Cloud` that has them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Generic, TypeVar

from ..model.capabilities import Capabilities
from ..model.errors import About, CloudError
from ..model.marks import Mark
from ..model.place import Locator
from ..model.resources import Resource, Status
from .queries import AnyQuery
from .runtime import Runtime

R = TypeVar("R", bound=Resource)

LIST_LAG_SECONDS = 120  # how long a list may take to show a write that the cloud has accepted
# A resource that was listed can be missing from a later list: a lagging replica answered, or the pages have shifted.
_REAPPEAR_SECONDS = 10


class Adapter(Generic[R]):
    """Translates one kind of resource between the model and a cloud's API.

    An adapter decides nothing, and no object or exception of an SDK leaves it.

    A write returns as soon as the cloud has accepted it, with the status BUSY if the cloud is still working on it. The
    executor does the waiting. An adapter calls `wait_ready` or `wait_deleted` itself only if it needs several writes in
    a row.
    """

    kind: ClassVar[type[Resource]]
    filters_by_cluster: ClassVar[bool] = False  # whether list_cluster is cheaper than list_all
    deletes_slowly: ClassVar[bool] = False  # whether a deleted resource stays in the list for a while
    batch_size: ClassVar[int] = 1  # the most resources that one call of create_many gets
    stuck_remedy: ClassVar[str] = ""  # what to tell the user when a wait times out
    # The fields that a write returns but that a poll leaves out, or shows only later. See `with_written_fields`.
    missing_from_poll: ClassVar[tuple[str, ...]] = ()

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime

    def list_all(self) -> Sequence[R]:
        """Return all resources of this kind in the project and region, from every page and zone. It never writes."""
        raise self._cannot("listed")

    def list_cluster(self, cluster: str) -> Sequence[R]:
        """Return at least the resources that have the cluster's mark."""
        return self.list_all()

    def poll(self, cluster: str) -> Sequence[R]:
        """Return the list that a wait reads repeatedly: that of the cluster, or all if `cluster` is empty.

        An adapter overrides this to leave out details that cost further requests, and names them in
        `missing_from_poll`.
        """
        return self.list_cluster(cluster) if cluster else self.list_all()

    def find_by_id(self, resource_id: str) -> Sequence[R]:
        """Return the resource with this id and all its details, or nothing if it is gone."""
        return [resource for resource in self.list_all() if resource.id == resource_id]

    def search(self, term: str) -> Sequence[R]:
        """Answer the one search that this kind has. The function that makes its query says what the term means."""
        raise self._cannot("searched")

    def create(self, wanted: R) -> R:
        """Create the resource with its mark, and return it with its id."""
        raise self._cannot("created")

    def batch_key(self, wanted: R) -> Hashable:
        """Return a value that is equal for resources that one `create_many` call can create together."""
        return None

    def create_many(self, wanted: Sequence[R]) -> Sequence[R]:
        """Create up to `batch_size` resources, and return them in the same order."""
        return [self.create(resource) for resource in wanted]

    def update(self, before: R, after: R) -> R:
        """Change the resource from `before` to `after`, and return it."""
        raise self._cannot("changed")

    def delete(self, to_delete: R) -> None:
        """Delete the resource. It is not an error if the resource no longer exists."""
        raise self._cannot("deleted")

    def watch(
        self, resource: R, waiting_for: Callable[[R | None], str | None], max_wait: float | None = None
    ) -> R | None:
        """Poll the list until `waiting_for` returns None, and return the resource as it was last listed.

        `waiting_for` gets the resource, or None if it is not listed, and returns what is still pending. All threads
        that wait on the same list share its requests. For `max_wait`, see `Watcher.until`.
        """
        cluster = resource.mark.cluster if self.filters_by_cluster and resource.mark else ""
        listed = self.runtime.watcher.until(
            key=(self.kind.kind, cluster),
            read=lambda: {found.id: found for found in self.poll(cluster)},
            waiting_for=lambda listed: waiting_for(listed.get(resource.id)),
            subject=About(resource, with_id=True),
            remedy=self.stuck_remedy,
            max_wait=max_wait,
        )
        return listed.get(resource.id)

    def wait_ready(self, resource: R) -> R:
        """Wait until the resource is no longer busy, and return it.

        Raise an error if it ends in an error state, if it is never listed, or if it disappears after it was listed.
        """
        now = self.watch(resource, _until_listed, LIST_LAG_SECONDS)
        if now is None:
            cause = "the cloud has accepted it, but does not list it"
            remedy = "Look for it in the cloud's console. Run again when it is listed there, or if it is deleted"
            raise CloudError(About(resource, with_id=True), cause, remedy)
        while now.is_busy:
            now = self.watch(resource, while_busy) or self.watch(resource, _until_listed, _REAPPEAR_SECONDS)
            if now is None:
                raise deleted_meanwhile(resource)
        return raise_if_failed(now)

    def wait_deleted(self, resource: R) -> None:
        """Wait until the resource is no longer listed."""
        self.watch(resource, lambda now: state_of(now) if now else None)

    def with_written_fields(self, polled: R, written: R) -> R:
        """Return the polled resource, with the write's value for each empty field of `missing_from_poll`.

        In every other field, an empty value or False is the real state of the resource.
        """
        missing = [name for name in self.missing_from_poll if not getattr(polled, name)]
        return replace(polled, **{name: getattr(written, name) for name in missing})

    def _cannot(self, verb: str) -> CloudError:
        return CloudError(self.kind.kind, f"it cannot be {verb} on this cloud")


def state_of(resource: Resource) -> str:
    """Return the cloud's own word for the resource's status, for a message."""
    return resource.state or resource.status


def while_busy(now: Resource | None) -> str | None:
    """Return the resource's state while it is busy, or else None. Pass it to `Adapter.watch` as `waiting_for`."""
    return state_of(now) if now and now.is_busy else None


def _until_listed(now: Resource | None) -> str | None:
    return None if now else "not listed"


def deleted_meanwhile(resource: Resource) -> CloudError:
    """Return the error for a resource that someone else deleted while this run was working on it."""
    return CloudError(About(resource, with_id=True), "something else deleted it during this run", "Run again")


def raise_if_failed(resource: R) -> R:
    """Return the resource, or raise an error if its status is ERROR."""
    if resource.status is Status.ERROR:
        remedy = "Fix the cause and run again. The next run replaces it"
        raise CloudError(About(resource, with_id=True), f"it ended in {state_of(resource)}", remedy)
    return resource


@dataclass
class Cloud:
    """A connection to one project and region of a cloud: what the cloud can do, and its adapters."""

    capabilities: Capabilities
    runtime: Runtime
    locator: Locator
    adapters: Mapping[type[Resource], Adapter[Any]] = field(default_factory=dict)
    # The kinds that a run may do without if their list is unavailable, each with what the user can do about that.
    optional_kinds: Mapping[type[Resource], str] = field(default_factory=dict)

    @classmethod
    def of(
        cls, capabilities: Capabilities, runtime: Runtime, locator: Locator, adapters: Iterable[Adapter[Any]]
    ) -> Cloud:
        """Return a `Cloud` that has these adapters, each under its kind."""
        return cls(capabilities, runtime, locator, {adapter.kind: adapter for adapter in adapters})

    def read(self, query: AnyQuery) -> Sequence[Resource]:
        """Answer a query from the cloud. The list of a kind that this cloud does not have is empty."""
        adapter = self.adapters.get(query.kind)
        if adapter is None:
            return ()
        if query.id:
            return adapter.find_by_id(query.id)
        if query.search:
            return adapter.search(query.search)
        return adapter.list_cluster(query.cluster) if query.cluster else adapter.list_all()


def require_mark(resource: Resource) -> Mark:
    if resource.mark is None:
        raise ValueError(f"{resource.label} has no mark")
    return resource.mark
