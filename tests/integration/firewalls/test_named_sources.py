"""Rules that name groups and load balancers, and separate groups, judged by what the cloud's firewalls let through."""

import pytest

from tests.integration.firewalls.reachability import Reachability
from tests.sandbox import faults
from tests.support.commands import run_module
from tests.support.flows import converge, plan, provision, refused, teardown
from tests.support.roles import module_calls

pytestmark = [
    pytest.mark.parametrize("cloud", ["openstack", "digitalocean"], indirect=True),
    pytest.mark.soak_on("openstack"),
]

CP, WEB, DB, DOOR = (f"shop-{group}-1" for group in ("cp", "web", "db", "door"))
OFFICE = "198.51.100.7"
INGRESS = {"name": "ingress", "targets": {"groups": ["web"]}, "listeners": [{"port": 80, "target_port": 8080}]}


def file_with(cloud, trust_members, **keys):
    """The groups web and db name each other, and db also names itself."""
    groups = [
        cloud.group("cp", "control_plane"),
        cloud.group("web", rules=[{"ports": [9100], "groups": ["db"]}]),
        cloud.group("db", rules=[{"ports": [5432], "groups": ["web", "db"]}], trust_members=trust_members),
        cloud.group("door", "bastion", trust_members=trust_members),
    ]
    return cloud.cluster_file(groups=groups, api={"load_balancer": False}, **keys)


def assert_separate(cloud):
    allows = Reachability(cloud).allows
    allowed = [(CP, WEB, 10250), (WEB, CP, 2379), (WEB, DB, 5432), (DB, DB, 5432), (DB, WEB, 9100), (OFFICE, DOOR, 22)]
    allowed += [(DOOR, server, 22) for server in (CP, WEB, DB)]
    dropped = [(CP, DB, 5432), (WEB, DB, 22), (WEB, DB, 30080), (DB, WEB, 10250), (DOOR, CP, 2379), (WEB, DOOR, 22)]
    assert [connection for connection in allowed if not allows(*connection)] == []
    assert [connection for connection in dropped if allows(*connection)] == []


def test_separate_groups_are_created_switched_and_torn_down(cloud):
    before = cloud.snapshot()
    separate, trusting = file_with(cloud, False), file_with(cloud, True)
    provision(cloud, separate)
    assert_separate(cloud)
    assert provision(cloud, separate) == []
    unchanged = cloud.module("firewall", cluster="shop")
    assert not unchanged["changed"]
    assert {"tcp 5432 from group db", "tcp 5432 from group web"} == {
        rule for firewall in unchanged["firewalls"] if firewall["group"] == "db" for rule in firewall["rules"]
    }

    assert "write trust_members: true" in refused(cloud, "cluster_plan", cluster_file=file_with(cloud, ""))
    assert "This will open SSH to the cluster's servers on firewall shop-db." in plan(cloud, trusting)["notices"]
    provision(cloud, trusting)
    assert Reachability(cloud).allows(CP, DB, 22)
    assert provision(cloud, trusting) == []

    converge(
        cloud, "firewall", cluster="shop", groups=[{"name": name, "trust_members": False} for name in ("db", "door")]
    )
    assert_separate(cloud)
    teardown(cloud)
    assert cloud.snapshot() == before


@pytest.mark.soak
def test_rolled_and_new_servers_are_separate_too(cloud):
    file = file_with(cloud, False, roll_without_drain=True, roll_groups=["door"])
    provision(cloud, file)
    old = cloud.server(DOOR)["id"]
    file["slipway_groups"][3].update(size=cloud.other_size)
    for call in module_calls("roll", file, plan(cloud, file, "roll")):
        cloud.module(call.module, **call.options)
    assert cloud.server(DOOR)["id"] != old

    file["slipway_groups"].append(cloud.group("more"))
    provision(cloud, file)
    assert_separate(cloud)
    allows, new = Reachability(cloud).allows, "shop-more-1"
    assert (allows(new, CP, 10250), allows(CP, new, 10250), allows(new, DB, 5432)) == (True, True, False)


@pytest.mark.soak
@pytest.mark.parametrize("trust_members", [False, True])
def test_an_interrupted_switch_cuts_no_node_off_and_is_finished(cloud, trust_members):
    provision(cloud, file_with(cloud, not trust_members))
    file = file_with(cloud, trust_members)
    options = plan(cloud, file)["steps"]["firewall"]
    for attempt in range(20):
        stop = cloud.proxy.add(faults.reply(418), is_write=True, skip=attempt)
        result = run_module(
            "firewall", {"provider": cloud.provider, "region": cloud.region, **options}, cloud.env, False
        )
        cloud.proxy.remove(stop)
        allows = Reachability(cloud).allows
        assert all(allows(*one) for one in [(CP, WEB, 10250), (WEB, CP, 2379), (WEB, DB, 5432), (DOOR, DB, 22)])
        if not result.get("failed"):
            break
    assert provision(cloud, file) == []


def test_firewalls_that_name_each_other_are_created_and_deleted_by_hand(cloud):
    cloud.module("network", cluster="shop")
    before = cloud.snapshot()
    groups = [{"name": name, "rules": [{"ports": [80], "groups": ["a", "b"]}]} for name in "ab"]
    converge(cloud, "firewall", cluster="shop", groups=groups)
    groups[0]["rules"][0]["groups"].append("c")
    converge(cloud, "firewall", cluster="shop", groups=[*groups, {"name": "c"}])

    # The rules of a are left out, so its rule for c goes together with c.
    left = converge(cloud, "firewall", cluster="shop", groups=[{"name": "a"}, {"name": "b"}])["firewalls"]
    assert [firewall["rules"] for firewall in left[1:]] == [["tcp 80 from group a", "tcp 80 from group b"]] * 2
    converge(cloud, "firewall", cluster="shop", state="absent")
    assert cloud.snapshot() == before


def test_a_load_balancer_reaches_its_target_port_for_as_long_as_it_exists(cloud):
    def file(**keys):
        groups = [cloud.group("cp", "control_plane"), cloud.group("web")]
        return cloud.cluster_file(groups=groups, api={"load_balancer": False}, **keys)

    def assert_admitted():
        allows = Reachability(cloud).allows
        assert allows("ingress", WEB, 8080)
        assert not any(allows(*one) for one in [(OFFICE, WEB, 8080), ("ingress", WEB, 8081), ("ingress", CP, 8080)])

    before, listed = cloud.snapshot(), file(load_balancers=[INGRESS])
    provision(cloud, listed)
    assert_admitted()
    assert not cloud.module("firewall", cluster="shop", groups=[{"name": "web", "rules": []}])["changed"]

    cloud.module("load_balancer", cluster="shop", name="ingress", state="absent")
    provision(cloud, listed)
    assert_admitted()
    assert provision(cloud, listed) == provision(cloud, file()) == []

    provision(cloud, file(prune=True))
    assert "8080" not in str(cloud.module("firewall", cluster="shop")["firewalls"][-1]["rules"])

    cloud.module("load_balancer", cluster="shop", **INGRESS)
    converge(cloud, "firewall", cluster="shop", load_balancers=["ingress"])
    assert_admitted()
    assert provision(cloud, file()) == []
    teardown(cloud)
    assert cloud.snapshot() == before
