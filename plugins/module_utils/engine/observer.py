"""Runs planners, and reads from the cloud the lists that they turn out to need."""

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
    """Holds the `CloudState` of one module call, and loads more into it on demand."""

    def __init__(self, cloud: Cloud) -> None:
        self.cloud = cloud
        kinds_filtered_by_cluster = frozenset(
            kind for kind, adapter in cloud.adapters.items() if adapter.filters_by_cluster
        )
        self._empty_state = self._state = CloudState(
            cloud.capabilities, kinds_filtered_by_cluster=kinds_filtered_by_cluster
        )

    def ask(self, question: Callable[[CloudState], T]) -> T:
        """Return the result of a pure function of the cloud's state.

        Each time the function raises `NotLoaded`, the missing lists are read in parallel and it is called again.
        """
        while True:
            try:
                return question(self._state)
            except NotLoaded as missing:
                queries = list(dict.fromkeys(missing.queries))
            answers = dict(zip(queries, in_parallel(self.cloud.read, queries), strict=True))
            self._state = self._state.with_loaded(answers)

    def plan(self, planner: Callable[[CloudState], P], wait: bool = True) -> P:
        """Return the planner's plan. With `wait`, first wait for the resources that it reports as busy.

        The plan is made again after the wait, because it is not known in which state a busy resource will end.
        """
        plan = self.ask(planner)
        while wait and plan.busy:
            in_parallel(self._wait_while_busy, plan.busy)
            self.invalidate()
            plan = self.ask(planner)
        return plan

    def assume(self, changes: Iterable[AnyChange]) -> None:
        """Answer from now on as if these changes had been made. This saves reading everything again."""
        self._state = self._state.after(changes)

    def invalidate(self) -> None:
        """Discard all that was read or assumed, so that the next question reads from the cloud again."""
        self._state = self._empty_state
        self.cloud.runtime.list_cache.invalidate()

    def _wait_while_busy(self, resource: Resource) -> None:
        adapter = self.cloud.adapters[type(resource)]
        adapter.watch(resource, while_busy)
