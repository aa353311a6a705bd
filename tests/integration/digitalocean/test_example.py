"""What the example costs with 13 servers. The contract suite takes it through the other playbooks."""

from tests.support.cloud import example
from tests.support.flows import provision, teardown


def test_the_example_is_built_cheaply_left_alone_and_removed(digitalocean):
    cloud, file = digitalocean, example("digitalocean", cp=3, workers=10)
    cloud.env["SLIPWAY_PACE"], pace = "1", cloud.env["SLIPWAY_PACE"]
    with cloud.recording() as first:
        run = cloud.playbook("provision", file, args=["-vvvv"])
    cloud.env["SLIPWAY_PACE"] = pace
    run.succeeded()
    assert len(first.requests) <= 100
    assert cloud.simulator.settings.token not in run.output
    servers = cloud.servers()
    assert [server["status"] for server in servers] == ["active"] * 13
    control_plane = [server for server in servers if "-cp-" in server["name"]]
    assert cloud.balancer("shop-api")["backends"] == sorted(server["private_ip"] for server in control_plane)
    assert {volume["attached_to"] for volume in cloud.volumes()} == {server["id"] for server in control_plane}

    with cloud.recording() as second:
        assert provision(cloud, file) == []
    assert second.writes == []
    assert len({request.target for request in second.requests}) == len(second.requests) <= 10

    teardown(cloud)
    assert cloud.snapshot() == {}
    assert [vpc["name"] for vpc in cloud.list("network")] == ["default-fra1"]
