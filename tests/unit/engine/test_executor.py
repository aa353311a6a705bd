"""The executor, against an adapter that keeps its resources in a dictionary."""

import threading
from dataclasses import replace

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.engine.adapter import Adapter, Cloud
from ansible_collections.slipway.cloud.plugins.module_utils.engine.executor import execute
from ansible_collections.slipway.cloud.plugins.module_utils.engine.placeholders import placeholder, with_suffix
from ansible_collections.slipway.cloud.plugins.module_utils.engine.plan import Plan
from ansible_collections.slipway.cloud.plugins.module_utils.engine.runtime import Runtime
from ansible_collections.slipway.cloud.plugins.module_utils.model.errors import About, CloudError
from ansible_collections.slipway.cloud.plugins.module_utils.model.resources import Status, Volume
from tests.unit.in_memory_cloud import CLOUDS


class Disks(Adapter):
    """A new disk is busy until `together` exist. One named `refused` is; one named `stuck` stays busy."""

    kind = Volume

    def __init__(self, timeout=60, together=0):
        super().__init__(Runtime(timeout))
        self.runtime.deadline.pace = 0.05
        self.together, self.held, self.lists, self.batches = together, {}, 0, []
        self.lock = threading.Lock()

    def create_many(self, wanted):
        if wanted[0].name == "refused":
            raise CloudError("POST /disks", "no room")
        with self.lock:
            self.batches.append(len(wanted))
            made = [replace(disk, id=f"id-{disk.name}", status=Status.BUSY) for disk in wanted]
            self.held |= {disk.id: disk for disk in made}
        return made

    def list_all(self):
        with self.lock:
            self.lists += 1
            ready = len(self.held) >= self.together
            return [
                replace(disk, status=Status.ACTIVE) if ready and disk.name != "stuck" else disk
                for disk in self.held.values()
            ]

    def run(self, plan, wait=True):
        return execute(plan.changes, Cloud.of(CLOUDS["openstack"], self.runtime, None, [self]), wait)


def disk(name, **more):
    return Volume(name=name, size_gb=1, **more)


def test_placeholders_order_changes_and_are_filled():
    plan, disks = Plan(), Disks()
    first = plan.create(disk("a"), "").resource
    plan.create(disk("b", server_id=first.id), "")
    plan.create(disk("c", server_id=str(first.id)), "text that only looks like a placeholder")
    assert disks.run(plan).failures == []
    assert [disks.held[f"id-{name}"].server_id for name in "bc"] == ["id-a", "(id of new volume a)"]


def test_a_failure_stops_only_what_depends_on_it_and_all_are_reported():
    plan, disks = Plan(), Disks(timeout=2)
    for name in ("refused", "stuck", "fine"):
        plan.create(disk(f"after-{name}"), "", [plan.create(disk(name), "")])
    outcome = disks.run(plan)
    assert [change.resource.id for change in outcome.made] == ["id-stuck", "id-fine", "id-after-fine"]
    assert [change.resource.id for change in outcome.pending] == ["id-stuck"]
    refused, stuck = map(str, outcome.failures)
    assert refused == "Volume 'refused': could not create it: POST /disks: no room."
    assert stuck.startswith("Volume 'stuck' (id-stuck): still busy when the task's timeout of 2 s ran out.")


def test_waits_overlap_and_share_their_lists():
    plan, disks = Plan(), Disks(together=100)
    disks.batch_size = 30
    for number in range(100):
        plan.create(disk(str(number)), "")
    outcome = disks.run(plan)
    assert (outcome.failures, outcome.pending, sorted(disks.batches)) == ([], [], [10, 30, 30, 30])
    assert disks.lists < 50


def test_without_waiting_only_what_is_needed_is_awaited():
    plan, disks = Plan(), Disks()
    plan.create(disk("stuck"), "", [plan.create(disk("first"), "")])
    outcome = disks.run(plan, wait=False)
    assert (outcome.failures, [change.resource.name for change in outcome.pending]) == ([], ["stuck"])


UNPROVIDED = placeholder("id", "server elsewhere")


@pytest.mark.parametrize(
    "add_change",
    [
        pytest.param(lambda plan: plan.create(disk("b", server_id=UNPROVIDED), ""), id="in-a-field"),
        pytest.param(lambda plan: plan.create(disk("b", tags=frozenset([UNPROVIDED])), ""), id="in-a-set"),
        pytest.param(lambda plan: plan.create(disk("b", server_id=with_suffix(UNPROVIDED, "/32")), ""), id="suffix"),
        pytest.param(lambda plan: plan.update(disk("b", id="1"), disk("b", server_id=UNPROVIDED), ""), id="update"),
        pytest.param(lambda plan: plan.delete(disk("b", id=UNPROVIDED), ""), id="delete"),
    ],
)
def test_a_placeholder_that_no_change_provides_stops_the_plan_before_any_write(add_change):
    plan, disks = Plan(), Disks()
    plan.create(disk("a"), "")
    add_change(plan)
    with pytest.raises(CloudError, match=r"Volume 'b': it needs \(id of new server elsewhere\)"):
        disks.run(plan)
    assert disks.held == {}


def test_a_suffix_is_never_written_without_its_value():
    plan, disks = Plan(), Disks()
    first = plan.create(disk("a"), "", unknown=["zone"]).resource  # these disks get no zone
    plan.create(disk("b", server_id=with_suffix(first.zone, "/32")), "")
    (failure,) = disks.run(plan).failures
    assert "the cloud did not report (zone of new volume a)" in str(failure)
    assert list(disks.held) == ["id-a"]


def test_a_suffix_is_ordered_and_filled():
    plan, disks = Plan(), Disks()
    first = plan.create(disk("a"), "").resource
    cidr = with_suffix(first.id, "/32")
    plan.create(disk("b", server_id=cidr, tags=frozenset([with_suffix(cidr, "!")])), "")
    assert disks.run(plan).failures == []
    assert (disks.held["id-b"].server_id, disks.held["id-b"].tags) == ("id-a/32", {"id-a/32!"})


@pytest.mark.parametrize(
    ("missing_from_poll", "polled", "expected"),
    [
        pytest.param((), {"server_id": "", "has_held_data": False}, ("", False), id="empty-values-are-real"),
        pytest.param(("server_id",), {"server_id": "", "has_held_data": False}, ("s", False), id="named-field"),
        pytest.param(("server_id",), {"server_id": "other"}, ("other", True), id="the-poll-wins-if-it-has-a-value"),
    ],
)
def test_only_the_named_fields_are_taken_from_the_write(missing_from_poll, polled, expected):
    plan, disks = Plan(), Disks()
    disks.missing_from_poll = missing_from_poll
    disks.poll = lambda _cluster: [replace(found, **polled) for found in disks.list_all()]
    plan.create(disk("a", server_id="s"), "")
    (change,) = disks.run(plan).made
    assert (change.after.server_id, change.after.has_held_data) == expected


@pytest.mark.parametrize(
    ("subject", "expected"),
    [
        pytest.param(About(disk("a", id="1"), with_id=True), "Volume 'a' (1): no.", id="about-it"),
        pytest.param(About(disk("b", id="2")), "Volume 'a': could not create it: Volume 'b': no.", id="about-another"),
        pytest.param("Volume 'a' quota", "Volume 'a': could not create it: Volume 'a' quota: no.", id="similar-text"),
    ],
)
def test_a_failed_write_names_its_resource_once(subject, expected):
    def refuse(_wanted):
        raise CloudError(subject, "no")

    plan, disks = Plan(), Disks()
    disks.create_many = refuse
    plan.create(disk("a"), "")
    assert list(map(str, disks.run(plan).failures)) == [expected]
