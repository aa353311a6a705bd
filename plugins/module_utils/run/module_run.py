"""One call of one module: it reads the cloud, makes a plan, checks the plan and applies it.

`changed`, `plan`, the diff and the writes all come from the same plan, so check mode cannot disagree with a real run.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from typing import Any, TypedDict, TypeVar, Unpack

from ..engine.adapter import Adapter, Cloud
from ..engine.diff import as_text
from ..engine.executor import Outcome, execute
from ..engine.observer import Observer
from ..engine.plan import Plan
from ..engine.state import CloudState
from ..model.errors import CloudError, Failures
from ..model.place import Place
from ..model.resources import Resource
from ..options import empty_keys
from ..options.connection import Connection
from ..options.empty_keys import EmptyKey
from ..options.modules.instance_group import InstanceGroupOptions
from ..options.saved_plan import SavedPlan, read_saved_plan
from ..options.sections import read_options
from ..providers import registry
from ..results.change_results import ChangeRecord, without_running_deletions
from ..safety import empty_values
from ..safety.check import check
from ..safety.request import UserRequest
from .lagging_lists import EARLIER_RESOURCES, LaggingLists

T = TypeVar("T")
# A module's function. It returns the module's own keys of the result, as one of the types in results/types.py.
Work = Callable[["ModuleRun"], Mapping[str, object]]


class RequestFields(TypedDict, total=False):
    """The fields of `UserRequest` that a module can set with `ModuleRun.update_request`."""

    cluster: str
    goal: str
    approved: SavedPlan | None
    keep: tuple[str, ...]
    kubernetes_name: str | None
    api_port: int
    network: str | None
    subnet: str | None
    groups: InstanceGroupOptions | None
    is_roll: bool
    is_removal: bool
    protected: bool | None
    prefix: str


class FailedWithResult(Failures):
    """Some changes failed, and the module still returns its own result to say what it did."""

    def __init__(self, errors: Iterable[CloudError], result: Mapping[str, object]) -> None:
        super().__init__(errors)
        self.result = result


class ModuleRun:
    """Gives a module its options and its cloud, and records what the module changes."""

    def __init__(self, params: Mapping[str, Any], check_mode: bool, diff: bool) -> None:
        self.check_mode = check_mode
        self.diff = diff
        self.cleanup = ExitStack()  # for connections and temporary files; the caller closes it after the work
        self._params = dict(params)
        self._record = ChangeRecord()
        self._is_partly_changed = False  # whether a change that failed may have had an effect
        self._own_result: Mapping[str, object] = {}
        self._place_heading: str | None = None  # set when the module has succeeded
        self._warnings: list[str] = []

    # For the code that calls a module.

    def perform(self, work: Work) -> None:
        """Call a module's function. Afterwards `result` holds what to return, also if this raises an error."""
        try:
            self._own_result = work(self)
        except FailedWithResult as failure:
            self._own_result = failure.result
            raise
        if self._is_connected and not self._is_step_of_provision:
            self._lists.wait_for_own_writes()
        self.warn(*empty_values.warnings(self.request, self.place, self._defaulted_options))
        self._place_heading = self.place.heading(self.request.cluster)

    @property
    def result(self) -> dict[str, Any]:
        """The keys that all modules share, and the module's own keys. A module's own key wins."""
        common = self._record.result(with_diff=self.diff)
        if self._place_heading is None:
            common["changed"] |= self._is_partly_changed
            common.setdefault("plan", [])  # a failed task always says what it changed, even if that is nothing
        else:
            common["place"] = self._place_heading
        return {**common, **self._own_result}

    @property
    def warnings(self) -> list[str]:
        """The warnings of the module and of the provider, each of them once."""
        from_provider = self.cloud.runtime.warnings if self._is_connected else []
        return list(dict.fromkeys(map(as_text, self._warnings + from_provider)))

    def cancel(self) -> None:
        """Make the threads that still wait for the cloud give up."""
        if self._is_connected:
            self.cloud.runtime.deadline.cancel()

    # The options.

    @property
    def params(self) -> Mapping[str, Any]:
        return self._params

    @property
    def wait(self) -> bool:
        return self._params.get("wait") is not False

    def options(self, kind: type[T]) -> T:
        """Return the options as this dataclass, or raise an error that names every bad value."""
        return read_options(kind, self._params)

    def use_connection_options(self, options: Mapping[str, Any]) -> None:
        """Connect with these options, such as a cluster file's, instead of the task's options of the same name."""
        if self._is_connected:
            raise RuntimeError("the connection options cannot change after the run has connected")
        self._params.update(options)

    @cached_property
    def request(self) -> UserRequest:
        """What the user asked for, as far as the check for dangerous changes needs to know it."""
        return UserRequest(
            cluster=str(self._params.get("cluster") or "").strip(),
            empty_keys=tuple(empty_keys.in_options(self._params)),
            approved=read_saved_plan("approved_plan", self._params.get("approved_plan")),
        )

    def update_request(self, **fields: Unpack[RequestFields]) -> None:
        """Tell the check for dangerous changes more about what the user asked for."""
        self.request = replace(self.request, **fields)

    def add_empty_keys(self, keys: Iterable[EmptyKey]) -> None:
        """Tell the check for dangerous changes about more options that were given without a value."""
        self.request = replace(self.request, empty_keys=(*self.request.empty_keys, *keys))

    # Reading the cloud.

    @cached_property
    def cloud(self) -> Cloud:
        return registry.connect(self.options(Connection), self.cleanup)

    @cached_property
    def observer(self) -> Observer:
        return Observer(self.cloud, self._lists.read)

    @cached_property
    def _lists(self) -> LaggingLists:
        # In check mode, and for a step that runs without the rest of its playbook, the earlier tasks created nothing.
        has_earlier_tasks = self._is_step_of_provision and not self.check_mode
        earlier = self._params.get(EARLIER_RESOURCES) if has_earlier_tasks else None
        return LaggingLists(self.cloud, self.request.cluster, earlier or {})

    @property
    def _is_step_of_provision(self) -> bool:
        approved = self.request.approved
        return approved is not None and approved.is_from_this_run and approved.goal in ("provision", "restore")

    @cached_property
    def place(self) -> Place:
        return self.cloud.locator.read_place()

    def ask(self, question: Callable[[CloudState], T]) -> T:
        """Call a function of the cloud's state, and read from the cloud whatever it needs.

        After `apply`, the state includes the changes, in check mode too.
        """
        return self.observer.ask(question)

    def add_adapters(self, adapters: Iterable[Adapter[Any]], read_now: Sequence[type[Resource]] = ()) -> None:
        """Let this run read and change more kinds of resources, such as Kubernetes Nodes.

        If the kinds in `read_now` cannot be read, this raises the error and adds no adapter.
        """
        before = self.cloud.adapters
        self.cloud.adapters = {**before, **{adapter.kind: adapter for adapter in adapters}}
        if not read_now:
            return
        try:
            self.ask(lambda state: state.prefetch(*read_now))
        except CloudError:
            self.cloud.adapters = before
            raise

    # Changing the cloud.

    def converge(self, planner: Callable[[CloudState], Plan], *, always_wait: bool = False) -> Plan:
        """Make a plan, apply it and return it. Raise an error if a change failed or something blocks the plan."""
        try:
            plan = self.observer.plan(planner, self.wait or always_wait)
        except CloudError as error:
            if not self._lists.errors:
                raise
            raise Failures([*self._lists.errors, error]) from None  # what a list lacks probably explains the error
        outcome = self.apply(plan, always_wait=always_wait)
        if outcome.failures or plan.blockers:
            raise Failures([*outcome.failures, *plan.blockers])
        return plan

    def apply(self, plan: Plan, *, always_wait: bool = False) -> Outcome:
        """Check a plan, make its changes and record them. In check mode, only check and record them.

        No other method writes to the cloud or records a change. It returns the changes that failed in the outcome, and
        does not raise them. `always_wait` overrides the option `wait`.
        """
        self.check(plan)
        self.warn(*plan.warnings)
        if self.check_mode:
            outcome = Outcome(made=plan.changes)
        else:
            outcome = execute(plan.changes, self.cloud, self.wait or always_wait)
            self._lists.expect(outcome)
            self._is_partly_changed |= outcome.has_written and bool(outcome.failures)
        self.observer.assume(outcome.made)
        # Teardown takes several tasks. A later one waits for an earlier one's deletions, and must not count them again.
        made = without_running_deletions(outcome.made) if self.request.is_removal else outcome.made
        self._record.add(plan, made)
        return outcome

    def check(self, plan: Plan) -> None:
        """Raise the plan's own errors together with those of the check for dangerous changes."""
        request, place, defaulted = self.request, self.place, self._defaulted_options
        findings = Plan(errors=list(plan.errors))
        with findings.collecting_errors():
            findings.extend(self.ask(lambda state: check(state, plan.changes, request, place, defaulted)))
        findings.errors += self._lists.errors
        findings.raise_errors()
        self.warn(*findings.warnings)

    def warn(self, *warnings: str) -> None:
        self._warnings += warnings

    @property
    def _is_connected(self) -> bool:
        return "cloud" in vars(self)

    @property
    def _defaulted_options(self) -> frozenset[str]:
        return self.cloud.locator.defaulted_options | {"provider"}  # SLIPWAY_PROVIDER can choose the provider
