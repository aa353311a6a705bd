"""Marks and names. The literal values here are stored in users' clouds: they may be added to, never changed."""

import random
import re
from itertools import product

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.model import marks, names
from ansible_collections.slipway.cloud.plugins.module_utils.model.errors import CloudError
from ansible_collections.slipway.cloud.plugins.module_utils.model.marks import Mark
from ansible_collections.slipway.cloud.plugins.module_utils.model.resources import Network
from tests.unit.in_memory_cloud import InMemoryCloud


def test_format_1():
    member = Mark("shop.eu", "member", "cp", 2).with_attributes(role="control-plane", size="0a1b2c3d")
    assert member.tokens == [
        "slipway:v1:shop_2eeu:member:group:cp:index:2",
        "slipway:v1:shop_2eeu:facts:role:control-plane:size:0a1b2c3d",
    ]
    assert Mark("", "balancer", name="Web").token == "slipway:v1::balancer:name:_57eb"
    assert Mark("shop", "key", name="ab", scope="fra1").as_name == "slipway__v1__shop__key__name__ab__scope__fra1"
    assert marks.selector("shop") == "slipway-c4d120e671bb8a328fbc"
    assert [names.member("shop", "cp", 1), names.api_balancer("shop"), names.api_balancer("shop.eu")] == [
        "shop-cp-1",
        "shop-api",
        "shop-eu-api-235a2",
    ]


def test_a_mark_reads_back_from_every_carrier():
    dice = random.Random(1)
    for _turn in range(2000):
        cluster, group, fact = (
            "".join(dice.choices("aZ2e5f_-.: \né%", k=dice.randint(least, 8))) for least in (0, 0, 1)
        )
        mark = Mark(cluster, "member", group, dice.randint(0, 999)).with_attributes(user=fact)
        assert all(re.fullmatch(r"[a-z0-9:_-]+", token) for token in mark.tokens)
        read = marks.read(["theirs", *reversed(mark.tokens)])
        assert (read, read.attributes) == (mark, {"user": fact})
        assert marks.read_name(mark.as_name) == marks.read_text(f"Do not touch! {mark.token}") == mark


@pytest.mark.parametrize(
    "words",
    [
        pytest.param(["slipway:v1:shop:network", "slipway:v1:shop-2:network"], id="two-clusters"),
        pytest.param(["xslipway:v1:shop:network"], id="prefixed"),
        pytest.param(["slipway:v1:SHOP:network"], id="other-case"),
        pytest.param(["slipway:v1:shop:facts:role:worker"], id="facts-alone"),
        pytest.param(["slipway:v1:shop:key:scope:ams3"], id="another-scope"),
    ],
)
def test_what_proves_nothing(words):
    assert marks.read(words) is None


def test_a_later_format_is_refused_rather_than_misread():
    cloud = InMemoryCloud("openstack", Network(name="shop", id="1", mark=marks.read(["slipway:v2:shop:network"])))
    assert cloud.ask(lambda state: state.owned_by(Network, "other")) == []
    with pytest.raises(CloudError, match=r"format 2.*Upgrade"):
        cloud.ask(lambda state: state.owned_by(Network, "shop"))


def test_members_names_are_unique_dns_labels():
    def words(letters, longest):
        spelt = ("".join(word) for length in range(1, longest + 1) for word in product(letters, repeat=length))
        return [word for word in spelt if word[0].isalnum() and word[-1].isalnum()]

    pairs = set(product(words("a1._-", 4), (word for word in words("a1_-", 3) if word[0] == "a")))
    pairs |= {("a" * 63, "b" * 30), ("a" * 62 + "b", "b" * 30), ("a-a", "a"), ("a", "a-a"), ("a.a", "a")}
    found = {names.member(cluster, group, 1000) for cluster, group in pairs}
    assert len(found) == len(pairs)
    assert all(re.fullmatch(r"[a-z]([a-z0-9-]{0,39}[a-z0-9])", name) for name in found)
