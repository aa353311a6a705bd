"""Reading a list that comes in pages, and may change meanwhile."""

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.engine.paging import ListShifted, Page, read_pages
from ansible_collections.slipway.cloud.plugins.module_utils.model.errors import CloudError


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
def test_every_item_is_read_once(pages, items, cursors):
    asked = []

    def fetch(cursor):
        page = pages[len(asked)]
        asked.append(cursor)
        if isinstance(page, Exception):
            raise page
        return page

    assert (read_pages(fetch, "items"), asked) == (items, cursors)


def test_a_list_that_is_always_cut_short_is_an_error():
    with pytest.raises(CloudError, match="items"):
        read_pages(lambda _start: Page([1], None, 2), "items")
