"""A resource without a price never looks free."""

from dataclasses import replace

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.audit.cloud_info.report import cloud_report
from ansible_collections.slipway.cloud.plugins.module_utils.cluster.costs.billed import Billed
from ansible_collections.slipway.cloud.plugins.module_utils.cluster.costs.price_list import PriceList
from ansible_collections.slipway.cloud.plugins.module_utils.model.errors import CloudError
from ansible_collections.slipway.cloud.plugins.module_utils.model.resources import (
    Image,
    LoadBalancer,
    NatGateway,
    Price,
    Server,
    Volume,
)
from ansible_collections.slipway.cloud.plugins.module_utils.options.modules.cloud_info import CloudInfoOptions
from ansible_collections.slipway.cloud.plugins.module_utils.options.prices import PricesSpec
from ansible_collections.slipway.cloud.plugins.module_utils.options.sections import read_options
from ansible_collections.slipway.cloud.plugins.module_utils.results.cost_results import cost_lines, monthly_cost

PUBLISHED = [Price(name="server:small", monthly=10, currency="USD")]
SERVER, VOLUME = Server(name="a", id="1", size="small"), Volume(name="v", id="2", size_gb=10, type="fast")
STAYS = (SERVER, SERVER)
PARTLY = "Monthly cost of what is priced: "


@pytest.mark.parametrize(
    ("pairs", "amounts", "line"),
    [
        ([STAYS], (10, 10, 0), "Monthly cost: 10.00 USD, with no change."),
        ([(SERVER, None)], (10, 0, -10), "Monthly cost: 10.00 USD now, and 0.00 USD after this run (-10.00)."),
        ([STAYS, (VOLUME, VOLUME)], (10, 10, 0), f"{PARTLY}10.00 USD, with no change."),
        ([STAYS, (VOLUME, None), (None, VOLUME)], (10, 10, 0), f"{PARTLY}10.00 USD, with no change."),
        ([STAYS, (VOLUME, replace(VOLUME, size_gb=20))], (10, 10, None), f"{PARTLY}10.00 USD. This run changes"),
        ([(SERVER, None), (VOLUME, VOLUME)], (10, None, -10), f"{PARTLY}10.00 USD now, and an unknown amount after"),
        ([(SERVER, None), (None, replace(SERVER, size="big"))], (10, None, -10), "The change leaves out"),
        ([(None, VOLUME)], (0, None, None), "Monthly cost: unknown. Not priced: 1 volume."),
    ],
)
def test_the_amounts_and_their_line(pairs, amounts, line):
    cost = monthly_cost([Billed(after or before, before, after) for before, after in pairs], PriceList(PUBLISHED))
    assert (cost["before"], cost["after"], cost["change"]) == amounts
    assert line in cost_lines(cost)[0]


@pytest.mark.parametrize(
    ("own", "resource", "expected"),
    [
        ({"server": 99}, SERVER, 10),
        ({"server": {"big": "99.5"}}, replace(SERVER, size="big"), 99.5),
        ({"volume_gb": {"fast": 0.5, "default": 0.1}}, VOLUME, 5),
        ({"volume_gb": {"default": 0}}, VOLUME, 0),
        ({"volume_gb": {"slow": 0.1}}, VOLUME, None),
        ({"volume_gb": 1, "currency": "EUR"}, VOLUME, None),
        ({"load_balancer": {"large": 30, "default": 1}}, LoadBalancer(name="b", size="flavor-id"), 30),
        ({"nat_gateway": {"VPC-GW-S": 20}}, NatGateway(name="g", network_id="n", size="VPC-GW-S"), 20),
        ({"nat_gateway": {1: 40}}, NatGateway(name="g", network_id="n", size="1"), 40),
    ],
)
def test_own_prices_fill_only_the_gaps(own, resource, expected):
    spec = read_options(PricesSpec, {"currency": "usd", **own})
    assert PriceList(PUBLISHED, spec, "", {"flavor-id": "large"}).monthly(resource) == expected


@pytest.mark.parametrize("price", [-1, "1,50", "3 EUR", True, "nan", [1], {"small": None}])
def test_a_bad_price_is_refused(price):
    with pytest.raises(CloudError, match=r"^server: .* is not a price"):
        read_options(PricesSpec, {"currency": "EUR", "server": price})


def test_cloud_info_gives_the_id_where_the_name_is_shared():
    images = [Image(name="ubuntu", id="1"), Image(name="ubuntu", id="2"), Image(name="debian", id="3")]
    listed = cloud_report({"images": images}, CloudInfoOptions(), PriceList())["images"]
    assert [(one["name"], one["description"]) for one in listed] == [("debian", None), ("1", "ubuntu"), ("2", "ubuntu")]
