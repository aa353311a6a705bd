import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.model.words import count


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ((0, "server"), "0 servers"),
        ((1, "server"), "1 server"),
        ((2, "floating IP"), "2 floating IPs"),
        ((2, "address"), "2 addresses"),
        ((2, "batch"), "2 batches"),
        ((2, "entry"), "2 entries"),
        ((2, "SSH key"), "2 SSH keys"),
        ((1, "server is", "servers are"), "1 server is"),
        ((3, "server is", "servers are"), "3 servers are"),
    ],
)
def test_a_number_and_its_noun_agree(arguments, text):
    assert count(*arguments) == text
