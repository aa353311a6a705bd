"""The example with 13 servers over a region's three zones, through the real playbooks."""

from collections import Counter

from tests.support.cloud import example


def test_the_example_over_three_zones(scaleway, subtests):
    file = example("scaleway", cp=3, workers=10)
    for group in file["slipway_groups"]:
        group["zones"] = list(scaleway.zones)
    run = scaleway.playbook("provision", file, args=["-vvvv"]).succeeded()
    with subtests.test("the output does not show the secret key"):
        assert scaleway.env["SCW_SECRET_KEY"] not in run.output

    servers = scaleway.list("server")
    control_plane = [server for server in servers if server["name"].startswith("shop-cp-")]
    with subtests.test("the servers run and are spread over the zones"):
        assert {server["state"] for server in servers} == {"running"}
        assert sorted(Counter(server["zone"] for server in servers).values()) == [4, 4, 5]
        assert sorted(server["zone"] for server in control_plane) == list(scaleway.zones)
        assert len({server["placement_group"]["id"] for server in control_plane}) == 3
    with subtests.test("each server has its security group, address and volumes"):
        assert all(server["security_group"]["name"] == server["name"].rpartition("-")[0] for server in servers)
        assert all([ip["dynamic"] for ip in server["public_ips"]] == [False] for server in servers)
        assert [bool(volume["tags"] and volume["references"]) for volume in scaleway.list("volume")] == [True] * 16

    seen = scaleway.servers()
    with subtests.test("the load balancer sends to the control plane"):
        backends = sorted(server["private_ip"] for server in seen if server["name"].startswith("shop-cp-"))
        assert scaleway.balancer("shop-api")["backends"] == backends
    with subtests.test("the load balancer admits only the allowed addresses"):
        allow, deny = sorted(scaleway.list("acl"), key=lambda acl: acl["index"])
        own = {"10.6.0.0/24", *(f"{server['public_ip']}/32" for server in seen)}
        assert (allow["action"]["type"], set(allow["match"]["ip_subnet"])) == ("allow", {"198.51.100.0/24", *own})
        assert (deny["action"]["type"], deny["match"]["ip_subnet"]) == ("deny", ["0.0.0.0/0", "::/0"])

    with subtests.test("a second run only reads lists"):
        with scaleway.recording() as again:
            assert scaleway.playbook("provision", file).succeeded().changed == 0
        assert again.writes == []
        assert not [request for request in again.requests if any(server["id"] in request.target for server in servers)]

    scaleway.playbook("teardown", {**file, "slipway_confirm": "shop"}).succeeded()
    assert scaleway.snapshot() == {}
