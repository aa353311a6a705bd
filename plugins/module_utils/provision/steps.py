"""Collects the plans of a role's tasks, each made on the result of those before it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ..engine.plan import AnyChange, Plan
from ..engine.state import CloudState
from ..installation.control_plane.plan import Departures
from ..run.preflight import entry_step

T = TypeVar("T")


@dataclass
class Steps(Plan):
    """A plan, with the options of each task that has something to do."""

    options: dict[str, Any] = field(default_factory=dict)
    earlier_changes: dict[str, list[AnyChange]] = field(default_factory=dict)  # those that come before each step
    installation: list[str] = field(default_factory=list)  # the lines that describe the installation of Kubernetes
    departures: Departures = field(default_factory=Departures)

    def add(self, step: str, state: CloudState, planner: Callable[[CloudState, T], Plan], options: T) -> None:
        """Run one module's planner on the result of the earlier steps, and add its plan."""
        self.earlier_changes[step] = list(self.changes)
        with self.collecting_errors():
            plan = planner(state.after(self.changes), options)
            self.extend(plan)
            if plan.changes:
                self.options[step] = options

    def add_entry(
        self, step: str, name: str, state: CloudState, planner: Callable[[CloudState, T], Plan], options: T
    ) -> None:
        """Like `add`, for a task that loops over the entries of a list. The result has its options by name."""
        self.add(entry_step(step, name), state, planner, options)
