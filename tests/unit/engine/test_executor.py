"""The executor, the watcher and the pager, against an adapter that keeps its resources in a dictionary."""

import threading
from dataclasses import replace

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.engine.adapter import Adapter, Cloud
from ansible_collections.slipway.cloud.plugins.module_utils.engine.executor import execute
from ansible_collections.slipway.cloud.plugins.module_utils.engine.paging import Page, read_pages
from ansible_collections.slipway.cloud.plugins.module_utils.engine.plan import Plan
from ansible_collections.slipway.cloud.plugins.module_utils.engine.runtime import Runtime
from ansible_collections.slipway.cloud.plugins.module_utils.model.errors import CloudError
from ansible_collections.slipway.cloud.plugins.module_utils.model.resources import Status, Volume
from tests.unit.accounts import CLOUDS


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
            made = [replace(one, id=f"id-{one.name}", status=Status.BUSY) for one in wanted]
            self.held |= {one.id: one for one in made}
        return made

    def list_all(self):
        with self.lock:
            self.lists += 1
            ready = len(self.held) >= self.together
            return [
                replace(one, status=Status.ACTIVE) if ready and one.name != "stuck" else one
                for one in self.held.values()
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


def test_a_list_that_shrinks_between_pages_is_read_again():
    items = list(range(6))

    def fetch(start):
        start = start or 0
        page = Page(items[start : start + 2], start + 2 if start + 2 < len(items) else None, len(items))
        if 0 in items:
            items.remove(0)
        return page

    assert read_pages(fetch, "items") == [1, 2, 3, 4, 5]


def test_a_list_that_is_cut_short_is_an_error():
    with pytest.raises(CloudError, match="items"):
        read_pages(lambda _start: Page([1], None, 2), "items")
