"""Settings that are allowed, but are probably a mistake, get a warning that names the cause."""

from tests.support import flows
from tests.unit.provision.test_file_warnings import CRLF_SCRIPT


def test_the_module_warns_of_its_groups_and_refuses_sizes_that_contradict_each_other(digitalocean):
    digitalocean.module("network", cluster="shop")
    groups = [digitalocean.group("cp", "control_plane", 2, user_data=CRLF_SCRIPT)]
    warnings = " ".join(digitalocean.module("instance_group", check=True, cluster="shop", groups=groups)["warnings"])
    assert ("CRLF" in warnings, "even number" in warnings) == (True, True)
    groups = [digitalocean.group(count=None, min_size=5, max_size=2)]
    message = flows.refused(digitalocean, "instance_group", cluster="shop", groups=groups)
    assert "min_size of 5 is above its max_size of 2" in message


def test_both_plans_warn_of_an_open_api(digitalocean):
    file = digitalocean.cluster_file(workers=0, roll_without_drain=True)

    def warns(goal, **api):
        warnings = flows.plan(digitalocean, {**file, "slipway_api": api}, goal)["warnings"]
        return any("open to everyone" in text and "slipway_api.allowed_cidrs" in text for text in warnings)

    assert [warns("provision", allowed_cidrs=empty) for empty in ("", None, [], [""])] == [True] * 4
    assert not warns("provision", allowed_cidrs=["0.0.0.0/0"])
    flows.provision(digitalocean, file)
    assert (warns("provision"), warns("roll")) == (True, True)
