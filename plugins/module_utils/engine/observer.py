"""Reads from the cloud whatever a pure function of the account turns out to need."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeVar

from ..model.resources import Resource
from .adapter import Cloud, while_busy
from .plan import AnyChange, Plan
from .runtime import in_parallel
from .state import CloudState, NotLoaded

T = TypeVar("T")
P = TypeVar("P", bound=Plan)


class Observer:
    def __init__(self, cloud: Cloud) -> None:
        self.cloud = cloud
        kinds_filtered_by_cluster = frozenset(
            kind for kind, adapter in cloud.adapters.items() if adapter.filters_by_cluster
        )
        self._blank = self._state = CloudState(cloud.capabilities, kinds_filtered_by_cluster=kinds_filtered_by_cluster)

    def ask(self, question: Callable[[CloudState], T]) -> T:
        while True:
            try:
                return question(self._state)
            except NotLoaded as missing:
                queries = list(dict.fromkeys(missing.queries))
            answers = dict(zip(queries, in_parallel(self.cloud.read, queries), strict=True))
            self._state = self._state.with_loaded(answers)

    def plan(self, planner: Callable[[CloudState], P], wait: bool = True) -> P:
        """A plan made from resources at rest, since what a busy one will become is not known."""
        plan = self.ask(planner)
        while wait and plan.busy:
            in_parallel(self._wait_while_busy, plan.busy)
            self.invalidate()
            plan = self.ask(planner)
        return plan

    def assume(self, changes: Iterable[AnyChange]) -> None:
        """Answer from now on as if these changes were made, which saves reading everything again."""
        self._state = self._state.after(changes)

    def invalidate(self) -> None:
        self._state = self._blank
        self.cloud.runtime.list_cache.invalidate()

    def _wait_while_busy(self, resource: Resource) -> None:
        adapter = self.cloud.adapters[type(resource)]
        adapter.watch(resource, while_busy)
