"""When a list is read again, and when it comes from the cache."""

import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.engine.list_cache import ListCache


def numbered_reads():
    numbers = count(1)
    return lambda: [next(numbers)]


@pytest.mark.parametrize(
    ("source", "filters", "invalidate", "expected"),
    [
        pytest.param("servers", {"zone": "a", "tag": "x"}, False, [1], id="same-filters-in-another-order"),
        pytest.param("servers", {"tag": "y", "zone": "a"}, False, [2], id="another-filter"),
        pytest.param("servers", None, False, [2], id="no-filter"),
        pytest.param("volumes", {"tag": "x", "zone": "a"}, False, [2], id="another-source"),
        pytest.param("servers", {"tag": "x", "zone": "a"}, True, [2], id="invalidated"),
    ],
)
def test_second_read(source, filters, invalidate, expected):
    cache, read = ListCache(), numbered_reads()
    cache.get("servers", read, {"tag": "x", "zone": "a"})
    if invalidate:
        cache.invalidate()
    assert cache.get(source, read, filters) == expected


def test_an_empty_list_is_cached_too():
    cache = ListCache()
    assert [cache.get("servers", list), cache.get("servers", lambda: [1])] == [[], []]


def test_a_failed_read_is_not_cached():
    cache = ListCache()
    with pytest.raises(ZeroDivisionError):
        cache.get("servers", lambda: [1 / 0])
    assert (cache.loaded_items("servers"), cache.get("servers", lambda: [1])) == ([], [1])


def test_a_list_that_was_being_read_during_a_write_is_not_cached():
    cache = ListCache()

    def read_during_a_write():
        cache.invalidate()
        return ["old"]

    cache.get("servers", read_during_a_write)
    assert cache.get("servers", lambda: ["new"]) == ["new"]


def test_a_thread_waits_for_the_list_that_another_is_reading():
    cache, reading, finish = ListCache(), threading.Event(), threading.Event()

    def slow_read():
        reading.set()
        finish.wait(10)
        return ["first"]

    with ThreadPoolExecutor(2) as threads:
        first = threads.submit(cache.get, "servers", slow_read)
        reading.wait(10)
        second = threads.submit(cache.get, "servers", lambda: ["second"])
        with pytest.raises(TimeoutError):
            second.result(0.05)
        finish.set()
    assert [first.result(), second.result()] == [["first"], ["first"]]


def test_loaded_items_come_from_every_filter_of_one_source_until_a_write():
    cache, read = ListCache(), numbered_reads()
    for source, tag in (("servers", "x"), ("volumes", "x"), ("servers", "y")):
        cache.get(source, read, {"tag": tag})
    assert cache.loaded_items("servers") == [1, 3]
    cache.invalidate()
    assert cache.loaded_items("servers") == []


def test_a_catalogue_outlasts_a_write():
    cache, read = ListCache(), numbered_reads()
    cache.catalogue("zones", read)
    cache.invalidate()
    assert (cache.catalogue("zones", read), cache.has_catalogue("zones"), cache.has_catalogue("x")) == (
        [1],
        True,
        False,
    )
