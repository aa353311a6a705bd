"""What a module call records and returns, with a cloud that has only volumes."""

from contextlib import nullcontext
from dataclasses import replace

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.engine.adapter import Adapter, Cloud
from ansible_collections.slipway.cloud.plugins.module_utils.engine.plan import Plan
from ansible_collections.slipway.cloud.plugins.module_utils.engine.runtime import Runtime
from ansible_collections.slipway.cloud.plugins.module_utils.model.errors import CloudError
from ansible_collections.slipway.cloud.plugins.module_utils.model.place import Locator, Place
from ansible_collections.slipway.cloud.plugins.module_utils.model.resources import Network, Status, Volume
from ansible_collections.slipway.cloud.plugins.module_utils.options.modules.cleanup import TeardownOptions
from ansible_collections.slipway.cloud.plugins.module_utils.run.module_run import FailedWithResult, ModuleRun
from ansible_collections.slipway.cloud.plugins.module_utils.teardown import run as teardown
from ansible_collections.slipway.cloud.plugins.module_utils.teardown.plan import TeardownPlan
from ansible_collections.slipway.cloud.plugins.module_utils.teardown.services import NO_SERVICE_INFO
from ansible_collections.slipway.cloud.plugins.modules.network import network
from tests.unit.in_memory_cloud import CLOUDS

A, B, STUCK = (Volume(name=name, id=name, size_gb=1) for name in ("a", "b", "stuck"))


class Volumes(Adapter):
    kind = Volume
    deletes_slowly = True

    def __init__(self, runtime):
        super().__init__(runtime)
        self.waited_for = []

    def list_all(self):
        return []

    def delete(self, to_delete):
        if to_delete.id == STUCK.id:
            raise CloudError("Volume 'stuck'", "it is in use")

    def wait_deleted(self, resource):
        self.waited_for.append(resource.id)


def new_run(**params):
    run, runtime = ModuleRun({"cluster": "shop", **params}, check_mode=False, diff=True), Runtime(10)
    runtime.deadline.pace = 0.001
    locator = Locator(lambda: Place("digitalocean", "here", "1"), frozenset())
    run.cloud = Cloud.of(CLOUDS["digitalocean"], runtime, locator, [Volumes(runtime)])
    return run


def plan_of(delete=(), keep=(), reason="a reason", blocked_by=()):
    plan = TeardownPlan(blockers=[CloudError(name, "it blocks the network") for name in blocked_by])
    for volume in delete:
        plan.delete(volume, reason)
    for volume in keep:
        plan.keep(volume, reason)
    return plan


def names(entries):
    return [entry["name"] for entry in entries]


def test_the_result_has_the_changes_of_every_plan_and_the_modules_own_keys():
    def work(run):
        run.apply(plan_of(delete=[A]))
        run.apply(plan_of(delete=[B]))
        run.apply(Plan())
        return {"own": 1}

    run = new_run()
    run.perform(work)
    result = run.result
    assert (result["changed"], names(result["plan"]), len(result["diff"]), result["own"]) == (True, ["a", "b"], 2, 1)


def test_a_module_that_only_reads_returns_no_plan():
    run = new_run()
    run.perform(lambda run: {})
    assert run.result.keys() == {"changed", "place"}


def test_a_kept_resource_keeps_its_first_reason_until_a_later_plan_deletes_it():
    run = new_run()
    run.apply(plan_of(keep=[A, B], reason="first"))
    run.apply(Plan())
    run.apply(plan_of(delete=[B], keep=[A], reason="second"))
    assert [(entry["name"], entry["reason"]) for entry in run.result["kept"]] == [("a", "first")]


def test_a_teardown_waits_for_a_deletion_that_was_already_running_but_reports_no_change():
    run = new_run()
    run.update_request(is_removal=True)
    run.apply(plan_of(delete=[replace(A, status=Status.DELETING)]))
    assert run.cloud.adapters[Volume].waited_for == ["a"]
    assert run.result == {"changed": False, "plan": [], "kept": [], "diff": []}


def test_a_failed_module_returns_what_it_changed_and_kept_and_its_own_lists():
    def work(run):
        outcome = run.apply(plan_of(delete=[A, STUCK], keep=[B]))
        raise FailedWithResult(outcome.failures, {"pending": ["stuck"]})

    run = new_run()
    with pytest.raises(CloudError, match="it is in use"):
        run.perform(work)
    result = run.result
    assert (result["changed"], names(result["plan"]), names(result["kept"])) == (True, ["a"], ["b"])
    assert result["pending"] == ["stuck"]


def test_a_module_that_refuses_its_options_returns_an_empty_plan():
    run = new_run(cidr="not a range")
    with pytest.raises(CloudError, match="cidr"):
        run.perform(network)
    assert run.result == {"changed": False, "plan": []}


def test_adapters_that_cannot_read_are_not_added():
    class Unreadable(Adapter):
        kind = Network

        def list_all(self):
            raise CloudError("The API server", "it does not answer")

    run = new_run()
    with pytest.raises(CloudError, match="does not answer"):
        run.add_adapters([Unreadable(run.cloud.runtime)], read_now=[Network])
    assert not run.ask(lambda state: state.all(Network))


def test_the_connection_options_cannot_change_after_connecting():
    with pytest.raises(RuntimeError, match="after the run has connected"):
        new_run().use_connection_options({"region": "elsewhere"})


def tear_down(monkeypatch, run, plans):
    """Run a teardown whose planner gives these plans in turn. It must ask for all of them, and for no more."""
    plans = list(plans)
    monkeypatch.setattr(teardown, "plan_teardown", lambda *arguments, **options: plans.pop(0))
    try:
        teardown.delete_cluster(run, TeardownOptions(cluster="shop"), NO_SERVICE_INFO)
    finally:
        assert plans == []


def test_a_teardown_waits_although_wait_is_false(monkeypatch):
    run = new_run(wait=False)
    tear_down(monkeypatch, run, [plan_of(delete=[A]), plan_of()])
    assert run.cloud.adapters[Volume].waited_for == ["a"]


@pytest.mark.parametrize(
    ("later_plans", "error"),
    [
        pytest.param([plan_of()], None, id="nothing is left"),
        pytest.param([plan_of(blocked_by=["Port x"]), plan_of()], None, id="a blocker that shows once"),
        pytest.param([plan_of(blocked_by=["Port x"])] * 2, "Port x", id="a blocker that shows twice"),
        pytest.param([plan_of(blocked_by=[f"Port {n}"]) for n in "xyz"], "Port z", id="a new blocker in each round"),
        pytest.param([plan_of(delete=[A])] * 2 + [plan_of()], None, id="three rounds of deletions"),
        pytest.param([plan_of(delete=[A])] * 3, "new resources keep appearing", id="a fourth round of deletions"),
    ],
)
def test_a_teardown_plans_again_until_nothing_is_left(monkeypatch, later_plans, error):
    with pytest.raises(CloudError, match=error) if error else nullcontext():
        tear_down(monkeypatch, new_run(), [plan_of(delete=[A]), *later_plans])


def test_a_teardown_stops_after_a_round_in_which_a_deletion_failed(monkeypatch):
    with pytest.raises(CloudError, match="it is in use"):
        tear_down(monkeypatch, new_run(), [plan_of(delete=[STUCK])])
