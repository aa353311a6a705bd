"""Polling, on a clock that does not really sleep."""

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.engine.adapter import Adapter
from ansible_collections.slipway.cloud.plugins.module_utils.engine.waiting import pause
from ansible_collections.slipway.cloud.plugins.module_utils.model.errors import CloudError, TimedOut
from ansible_collections.slipway.cloud.plugins.module_utils.model.resources import Status, Volume

DISK = Volume(name="data", id="1", size_gb=1)
ACTIVE, BUSY, ERROR, ABSENT = Status.ACTIVE, Status.BUSY, Status.ERROR, None


class Disks(Adapter):
    """Lists the disk with each status in turn, and then repeats the last one."""

    kind = Volume

    def __init__(self, runtime, statuses):
        super().__init__(runtime)
        self.statuses, self.polls = statuses, 0

    def list_all(self):
        status = self.statuses[min(self.polls, len(self.statuses) - 1)]
        self.polls += 1
        return [Volume(name="data", id="1", size_gb=1, status=status)] if status else []


@pytest.mark.parametrize(("waited", "seconds"), [(0, 0.3), (1, 0.8), (2, 1), (10, 1), (50, 5), (100, 10), (9999, 10)])
def test_the_pause_grows_with_the_time_waited(waited, seconds):
    assert pause(waited) == pytest.approx(seconds)


@pytest.mark.parametrize("statuses", [[ACTIVE], [BUSY, BUSY, ACTIVE], [ABSENT, BUSY, ACTIVE], [BUSY, Status.STOPPED]])
def test_a_resource_is_ready_once_it_is_listed_and_not_busy(clock, statuses):
    disks = Disks(clock.runtime(), statuses)
    assert (disks.wait_ready(DISK).status, disks.polls) == (statuses[-1], len(statuses))


@pytest.mark.parametrize(
    ("statuses", "error", "message"),
    [
        pytest.param([BUSY, ERROR], CloudError, "it ended in error", id="fails"),
        pytest.param([BUSY, ABSENT], CloudError, "something else deleted it", id="disappears"),
        pytest.param([BUSY], TimedOut, "still busy when the task's timeout of 30 s", id="stays-busy"),
        pytest.param([ABSENT], TimedOut, "still not listed", id="never-listed"),
    ],
)
def test_a_resource_that_does_not_get_ready_is_an_error_about_it(clock, statuses, error, message):
    with pytest.raises(error, match=message) as raised:
        Disks(clock.runtime(30), statuses).wait_ready(DISK)
    assert (raised.value.subject, raised.value.resource.id) == ("Volume 'data' (1)", "1")
    assert sum(clock.sleeps) < 30.1


def test_a_resource_that_one_list_leaves_out_is_not_taken_for_deleted(clock):
    assert Disks(clock.runtime(), [BUSY, ABSENT, BUSY, ABSENT, ACTIVE]).wait_ready(DISK).status is ACTIVE


def test_a_resource_that_is_never_listed_does_not_use_up_the_timeout(clock):
    with pytest.raises(CloudError, match="has accepted it, but does not list it"):
        Disks(clock.runtime(1200), [ABSENT]).wait_ready(DISK)
    assert sum(clock.sleeps) < 140


def test_a_deletion_is_finished_once_the_resource_is_not_listed(clock):
    disks = Disks(clock.runtime(), [ACTIVE, Status.DELETING, ABSENT])
    disks.wait_deleted(DISK)
    assert disks.polls == 3


def test_after_max_wait_the_latest_reading_is_returned(clock):
    found = Disks(clock.runtime(), [BUSY]).watch(DISK, lambda _now: "busy", max_wait=5)
    assert found.status is BUSY
    assert 5 <= sum(clock.sleeps) <= 6


def test_a_poll_neither_uses_nor_leaves_a_cached_list(clock):
    runtime, lists = clock.runtime(), iter([["before"], ["poll"], ["after"]])

    def read():
        return runtime.list_cache.get("disks", lambda: next(lists))

    assert [read(), runtime.watcher.until("disks", read, lambda _items: None, "disks"), read()] == [
        ["before"],
        ["poll"],
        ["after"],
    ]


def test_a_request_that_times_out_is_reported_as_the_wait(clock):
    def read():
        raise TimedOut("GET disks", "not yet sent")

    with pytest.raises(TimedOut, match=r"^The disk: still"):
        clock.runtime().watcher.until("disks", read, lambda _items: None, "The disk")
