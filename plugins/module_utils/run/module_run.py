"""One run of one module: observe, plan, apply. `changed`, `plan`, the diff and the writes all come from one plan."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

from ..engine import diff
from ..engine.adapter import Cloud
from ..engine.executor import Outcome, execute
from ..engine.observer import Observer
from ..engine.plan import AnyChange, Plan
from ..engine.state import CloudState
from ..model.errors import Failures
from ..model.place import Place
from ..options import empty_keys
from ..options.connection import Connection
from ..options.saved_plan import read_saved_plan
from ..options.sections import read_options
from ..providers import registry
from ..safety import empty_values
from ..safety.check import check
from ..safety.request import Request

T = TypeVar("T")
# A module's function. It returns the module's own keys of the result.
Work = Callable[["ModuleRun"], "Mapping[str, object] | None"]


class ModuleRun:
    def __init__(self, params: Mapping[str, Any], check_mode: bool, diff: bool) -> None:
        self.params, self.check_mode, self.diff = dict(params), check_mode, diff
        self.wait: bool = params.get("wait") is not False
        # Returned as it stands, also after a failure.
        self.result: dict[str, Any] = {"changed": False}
        self.cleanup = ExitStack()  # for temporary files; closed when the work is over
        self._warnings: list[str] = []

    def perform(self, work: Work) -> None:
        """Call a module's function. Afterwards `result` holds what to return, also if this raises an error."""
        self.result |= work(self) or {}
        self.add_place_to_result()

    def options(self, kind: type[T]) -> T:
        return read_options(kind, self.params)

    @cached_property
    def cloud(self) -> Cloud:
        return registry.connect(self.options(Connection), self.cleanup)

    @cached_property
    def observer(self) -> Observer:
        return Observer(self.cloud)

    @cached_property
    def place(self) -> Place:
        return self.cloud.locator.read_place()

    @cached_property
    def request(self) -> Request:
        """What the check for dangerous changes knows of the options. A task adds to it with `declare`."""
        return Request(
            cluster=str(self.params.get("cluster") or "").strip(),
            empty_keys=tuple(empty_keys.in_options(self.params)),
            approved=read_saved_plan("approved_plan", self.params.get("approved_plan")),
        )

    def declare(self, **attributes: Any) -> None:
        self.request = replace(self.request, **attributes)

    @property
    def warnings(self) -> list[str]:
        from_provider = self.cloud.runtime.warnings if "cloud" in vars(self) else []
        return list(dict.fromkeys(map(diff.as_text, self._warnings + from_provider)))

    def warn(self, *warnings: str) -> None:
        self._warnings += warnings

    def cancel(self) -> None:
        if "cloud" in vars(self):
            self.cloud.runtime.deadline.cancel()

    def ask(self, question: Callable[[CloudState], T]) -> T:
        """After `converge`, the answer is about the account as the changes leave it, in check mode too."""
        return self.observer.ask(question)

    def converge(self, planner: Callable[[CloudState], Plan]) -> Plan:
        self.result.setdefault("plan", [])
        plan = self.observer.plan(planner, self.wait)
        outcome = self.apply(plan)
        if outcome.failures or plan.blockers:
            raise Failures([*outcome.failures, *plan.blockers])
        return plan

    def check(self, plan: Plan) -> None:
        """Raise the plan's own refusals together with those of the check for dangerous changes."""
        request, place, defaulted = self.request, self.place, self._defaulted_options
        verdict = Plan(errors=list(plan.errors))
        with verdict.collecting_errors():
            verdict.extend(self.ask(lambda state: check(state, plan.changes, request, place, defaulted)))
        verdict.raise_errors()
        self.warn(*verdict.warnings)

    def add_place_to_result(self) -> None:
        """Put the place into the result, and warn if an empty value chose it."""
        self.result["place"] = self.place.heading(self.request.cluster)
        self.warn(*empty_values.warnings(self.request, self.place, self._defaulted_options))

    @property
    def _defaulted_options(self) -> frozenset[str]:
        return self.cloud.locator.defaulted_options | {"provider"}  # which SLIPWAY_PROVIDER can choose

    def apply(self, plan: Plan) -> Outcome:
        self.check(plan)
        self.warn(*plan.warnings)
        outcome = Outcome(made=plan.changes) if self.check_mode else execute(plan.changes, self.cloud, self.wait)
        self.observer.assume(outcome.made)
        self._record(outcome.made)
        self.result["kept"] = diff.kept_entries(plan.kept)
        return outcome

    def _record(self, changes: Sequence[AnyChange]) -> None:
        self.result["changed"] |= bool(changes)
        self.result["plan"] = self.result.get("plan", []) + diff.entries(changes)
        if self.diff:
            self.result["diff"] = self.result.get("diff", []) + diff.diffs(changes)
