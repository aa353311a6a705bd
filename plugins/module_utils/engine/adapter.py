"""What the core asks of a provider: its capabilities, and one adapter per kind of resource."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Generic, TypeVar

from ..model.capabilities import Capabilities
from ..model.errors import About, CloudError
from ..model.place import Locator
from ..model.resources import Resource, Status
from .queries import AnyQuery
from .runtime import Runtime

R = TypeVar("R", bound=Resource)


class Adapter(Generic[R]):
    """Translates one kind of resource, and decides nothing. SDK objects and SDK exceptions stop here.

    A write returns as soon as the cloud has taken it, with status BUSY if it goes on; the executor does the waiting.
    Only an adapter that needs several writes in a row calls `settled` or `gone` itself.
    """

    kind: ClassVar[type[Resource]]
    filters_by_cluster: ClassVar[bool] = False  # whether list_cluster is cheaper than list_all
    deletes_slowly: ClassVar[bool] = False  # whether a deleted one stays in the list for a while
    batch_size: ClassVar[int] = 1
    stuck_remedy: ClassVar[str] = ""
    # The fields that a write returns but that a poll leaves out, or shows only later. See `with_written_fields`.
    missing_from_poll: ClassVar[tuple[str, ...]] = ()

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime

    def list_all(self) -> Sequence[R]:
        """All in the caller's project and region, from every page and zone. Never writes."""
        raise self._cannot("listed")

    def list_cluster(self, cluster: str) -> Sequence[R]:
        """At least those with the cluster's mark."""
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
        raise self._cannot("created")

    def batch_key(self, wanted: R) -> Hashable:
        """Resources with equal keys can be created in one call."""
        return None

    def create_many(self, wanted: Sequence[R]) -> Sequence[R]:
        return [self.create(resource) for resource in wanted]

    def update(self, before: R, after: R) -> R:
        raise self._cannot("changed")

    def delete(self, to_delete: R) -> None:
        """One that is already gone counts as deleted."""
        raise self._cannot("deleted")

    def watch(
        self, resource: R, waiting_for: Callable[[R | None], str | None], max_wait: float | None = None
    ) -> R | None:
        """Poll the list, together with all who wait on it, until `waiting_for` returns None for this resource."""
        cluster = resource.mark.cluster if self.filters_by_cluster and resource.mark else ""
        listed = self.runtime.watcher.until(
            (self.kind.kind, cluster),
            lambda: {found.id: found for found in self.poll(cluster)},
            lambda listed: waiting_for(listed.get(resource.id)),
            About(resource, with_id=True),
            self.stuck_remedy,
            max_wait,
        )
        return listed.get(resource.id)

    def wait_ready(self, resource: R) -> R:
        """Wait until it is no longer busy. An error state is a failure; so is vanishing, once it has been seen."""
        seen = False

        def waiting_for(now: R | None) -> str | None:
            nonlocal seen
            if now is None:
                return None if seen else "not listed"
            seen = True
            return state_of(now) if now.is_busy else None

        now = self.watch(resource, waiting_for)
        if now is None:
            raise deleted_meanwhile(resource)
        return raise_if_failed(now)

    def wait_deleted(self, resource: R) -> None:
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
    return resource.state or resource.status


def while_busy(now: Resource | None) -> str | None:
    """An obstacle for `Adapter.watch`, which clears once the resource is at rest or gone."""
    return state_of(now) if now and now.is_busy else None


def deleted_meanwhile(resource: Resource) -> CloudError:
    return CloudError(About(resource, with_id=True), "it was deleted meanwhile", "Run again")


def raise_if_failed(resource: R) -> R:
    if resource.status is Status.ERROR:
        remedy = "Remove the cause and run again, which replaces it"
        raise CloudError(About(resource, with_id=True), f"it ended in {state_of(resource)}", remedy)
    return resource


@dataclass
class Cloud:
    capabilities: Capabilities
    runtime: Runtime
    locator: Locator
    adapters: Mapping[type[Resource], Adapter[Any]] = field(default_factory=dict)

    @classmethod
    def of(
        cls, capabilities: Capabilities, runtime: Runtime, locator: Locator, adapters: Iterable[Adapter[Any]]
    ) -> Cloud:
        return cls(capabilities, runtime, locator, {adapter.kind: adapter for adapter in adapters})

    def read(self, query: AnyQuery) -> Sequence[Resource]:
        """A kind that the cloud does not have is an empty list."""
        adapter = self.adapters.get(query.kind)
        if adapter is None:
            return ()
        if query.id:
            return adapter.find_by_id(query.id)
        if query.search:
            return adapter.search(query.search)
        return adapter.list_cluster(query.cluster) if query.cluster else adapter.list_all()
