"""What the 13-server example costs. The contract suite takes it through the other playbooks."""

from pathlib import Path

import yaml

from tests.support.flows import provision, teardown

EXAMPLE = Path(__file__).parents[3] / "examples" / "digitalocean.yml"


def test_the_example_is_built_cheaply_left_alone_and_removed(digitalocean):
    cloud, file = digitalocean, yaml.safe_load(EXAMPLE.read_text())
    with cloud.recording() as first:
        run = cloud.start("ansible-playbook", "provision.yml", "-e", f"@{EXAMPLE}", "-vvvv", SLIPWAY_PACE="1").wait()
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
