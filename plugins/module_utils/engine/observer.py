"""Reads from the cloud whatever a pure function of the account turns out to need."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TypeVar

from ..model.resources import Resource
from .adapter import Cloud, while_unsettled
from .plan import AnyChange, Plan
from .runtime import in_parallel
from .state import Account, Unobserved

T = TypeVar("T")
P = TypeVar("P", bound=Plan)


class Observer:
    def __init__(self, cloud: Cloud) -> None:
        self.cloud = cloud
        narrow_kinds = frozenset(kind for kind, adapter in cloud.adapters.items() if adapter.narrows)
        self._blank = self._account = Account(cloud.can, narrow_kinds=narrow_kinds)

    def ask(self, question: Callable[[Account], T]) -> T:
        while True:
            try:
                return question(self._account)
            except Unobserved as missing:
                queries = list(dict.fromkeys(missing.queries))
            answers = dict(zip(queries, in_parallel(self.cloud.read, queries), strict=True))
            self._account = replace(self._account, seen={**self._account.seen, **answers})

    def plan(self, planner: Callable[[Account], P], wait: bool = True) -> P:
        """A plan made from resources at rest, since what a busy one will become is not known."""
        plan = self.ask(planner)
        while wait and plan.unsettled:
            in_parallel(self._let_settle, plan.unsettled)
            self.forget()
            plan = self.ask(planner)
        return plan

    def assume(self, changes: Iterable[AnyChange]) -> None:
        """Answer from now on as if these changes were made, which saves reading everything again."""
        self._account = self._account.after(changes)

    def forget(self) -> None:
        self._account = self._blank
        self.cloud.task.readings.forget()

    def _let_settle(self, resource: Resource) -> None:
        adapter = self.cloud.adapters[type(resource)]
        adapter.watch(resource, while_unsettled)
