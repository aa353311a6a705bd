"""Questions about addresses and ranges."""

from ansible_collections.slipway.cloud.plugins.module_utils.cluster.networking import as_range
from ansible_collections.slipway.cloud.plugins.module_utils.engine import placeholders


def test_the_range_of_a_new_address_waits_for_that_address_and_is_filled_with_it():
    address = placeholders.placeholder("address", "floating_ip a")
    assert list(placeholders.within(as_range(address))) == [address]
    assert placeholders.filled(as_range(address), {address: "192.0.2.7"}) == "192.0.2.7/32"
