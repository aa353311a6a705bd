"""Reading a list that comes in pages, and may change meanwhile."""

from types import SimpleNamespace

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.engine.paging import ListShifted, Page, read_pages
from ansible_collections.slipway.cloud.plugins.module_utils.model.errors import CloudError


@pytest.fixture
def client():
    pauses = []
    return SimpleNamespace(has_written=False, pauses=pauses, deadline=SimpleNamespace(pace=1, sleep=pauses.append))


@pytest.mark.parametrize(
    ("pages", "items", "cursors"),
    [
        pytest.param([Page([])], [], [None], id="empty"),
        pytest.param([Page([1], "b"), Page([2], "c"), Page([3])], [1, 2, 3], [None, "b", "c"], id="without-a-total"),
        pytest.param([Page([1], 0, 2), Page([2], None, 2)], [1, 2], [None, 0], id="zero-is-a-cursor"),
        pytest.param([Page([1], "b"), Page([], "c")], [1], [None, "b"], id="an-empty-page-is-the-last"),
        pytest.param(
            [Page([1], "b", 3), Page([3], None, 2), Page([2, 3], None, 2)], [2, 3], [None, "b", None], id="shrinks"
        ),
        pytest.param(
            [Page([1], "b", 2), Page([1], "c", 3), Page([0, 1, 2], None, 3)], [0, 1, 2], [None, "b", None], id="grows"
        ),
        pytest.param([Page([1], "b"), ListShifted(), Page([2])], [2], [None, "b", None], id="cursor-expires"),
        pytest.param([Page([1], None, 2), Page([1, 2], None, 2)], [1, 2], [None, None], id="cut-short-once"),
    ],
)
def test_every_item_is_read_once(client, pages, items, cursors):
    asked = []

    def fetch(cursor):
        page = pages[len(asked)]
        asked.append(cursor)
        if isinstance(page, Exception):
            raise page
        return page

    assert (read_pages(fetch, "items", client), asked) == (items, cursors)


@pytest.mark.parametrize("has_written", [False, True])
def test_a_list_that_is_always_cut_short_is_an_error(client, has_written):
    client.has_written = has_written
    with pytest.raises(CloudError, match="items"):
        read_pages(lambda _start: Page([1], None, 2), "items", client)


def shrinking_list():
    """Two pages of a list that loses an item with each request, until it has two."""
    totals = iter(range(100, 2, -1))
    return lambda cursor: Page([cursor], None if cursor else "b", next(totals, 2))


def test_a_list_that_keeps_changing_is_an_error_before_the_first_write(client):
    with pytest.raises(CloudError, match="kept changing"):
        read_pages(shrinking_list(), "items", client)


def test_after_a_write_a_list_is_read_until_it_stops_changing(client):
    client.has_written = True
    assert read_pages(shrinking_list(), "items", client) == [None, "b"]
    assert len(client.pauses) == 49
