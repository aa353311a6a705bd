"""The 13-server example, through the real playbooks."""

from pathlib import Path

import yaml

EXAMPLES = Path(__file__).parents[2] / "examples"


def example(provider="digitalocean"):
    return yaml.safe_load((EXAMPLES / f"{provider}.yml").read_text())


def test_the_example_differs_from_openstacks_only_in_provider_region_sizes_and_images():
    def neutral(file):
        groups = [{**group, "size": None, "image": None} for group in file["slipway_groups"]]
        return {**file, "slipway_provider": None, "slipway_region": None, "slipway_groups": groups}

    assert neutral(example()) == neutral(example("openstack"))


def test_the_example_is_built_cheaply_left_alone_and_removed(digitalocean):
    cloud, file = digitalocean, example()
    cloud.env["SLIPWAY_PACE"] = "1"
    with cloud.recording() as first:
        run = cloud.playbook("provision", file, args=["-vvvv"])
    run.succeeded()
    assert len(first.requests) <= 100
    assert cloud.simulator.settings.token not in run.output
    servers = cloud.servers()
    assert [server["status"] for server in servers] == ["active"] * 13
    control_plane = [server for server in servers if "-cp-" in server["name"]]
    assert cloud.balancer("shop-api")["backends"] == sorted(server["private_ip"] for server in control_plane)
    assert {volume["attached_to"] for volume in cloud.volumes()} == {server["id"] for server in control_plane}

    with cloud.recording() as second:
        cloud.playbook("provision", file).succeeded()
    assert second.writes == []
    assert len(second.requests) <= 10

    cloud.playbook("teardown", {**file, "slipway_confirm": "shop"}).succeeded()
    assert cloud.snapshot() == {}
    assert [vpc["name"] for vpc in cloud.list("network")] == ["default-fra1"]
