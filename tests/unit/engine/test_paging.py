"""Reading a list that comes in pages, and may change meanwhile."""

from types import SimpleNamespace

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.engine.paging import ListShifted, Page, read_pages
from ansible_collections.slipway.cloud.plugins.module_utils.model.errors import CloudError


@pytest.fixture
def client():
    pauses = []
    return SimpleNamespace(writes_sent=0, pauses=pauses, deadline=SimpleNamespace(pace=1, sleep=pauses.append))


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


def test_a_list_that_is_always_cut_short_is_an_error(client):
    with pytest.raises(CloudError, match="items"):
        read_pages(lambda _start: Page([1], None, 2), "items", client)


def test_a_list_is_read_again_for_as_long_as_the_tasks_own_writes_change_it(client):
    def fetch(cursor):
        client.writes_sent = min(client.writes_sent + 1, 100)
        return Page([0], "b", client.writes_sent) if cursor is None else Page([1] * 99, None, client.writes_sent)

    assert len(read_pages(fetch, "items", client)) == 100
    assert len(client.pauses) > 20
