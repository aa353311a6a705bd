"""Every plan has the monthly cost, and it agrees with the next plan and with the audit."""

import re

import pytest

from tests.sandbox import faults
from tests.support import flows

PRICE_PATHS = "product-catalog|/v2/sizes"
# What an unchanged provision and an unchanged roll of the file below need without prices.
REQUESTS_WITHOUT_PRICES = {"openstack": (17, 18), "digitalocean": (9, 9), "scaleway": (38, 32)}
# A teardown also looks for certificates and gateways on DigitalOcean, and for the addresses of gateways on Scaleway.
TEARDOWN_REQUESTS = {"digitalocean": 13, "scaleway": 41}


def cluster_file(cloud, workers=1, **more):
    control_plane = cloud.group("cp", "control_plane", volumes=[{"name": "etcd", "size_gb": 1}])
    zones = {"zones": ["fr-par-1", "fr-par-2", "fr-par-3"]} if cloud.provider == "scaleway" else {}
    return cloud.cluster_file(
        groups=[control_plane, cloud.group(count=workers, **zones)], roll_without_drain=True, **more
    )


def cost(cloud, file, goal="provision"):
    return flows.plan(cloud, file, goal)["monthly_cost"]


def amounts(found):
    return found["before"], found["after"], found["change"]


@pytest.mark.soak_on("openstack")
def test_the_planned_cost_is_the_cost_afterwards(cloud, subtests):
    currency = "USD" if cloud.provider == "digitalocean" else "EUR"
    prices = {"currency": currency, "server": {cloud.size: 100}, "volume_gb": 0.5, "load_balancer": 10}
    prices |= {"floating_ip": 3, "router": 7}
    workers = 3 if cloud.provider == "scaleway" else 1
    plain, file = cluster_file(cloud, workers), cluster_file(cloud, workers, prices=prices)
    if cloud.provider == "openstack":
        file["slipway_groups"][0]["root_volume_gb"] = plain["slipway_groups"][0]["root_volume_gb"] = 2
    planned = cost(cloud, file)
    flows.provision(cloud, file)

    if cloud.provider == "openstack":
        server, total = 100, 2 * 100 + 3 * 0.5 + 10 + 3 + 7
    elif cloud.provider == "digitalocean":
        server = next(size for size in cloud.api.get("/sizes")["sizes"] if size["slug"] == cloud.size)["price_monthly"]
        total = 2 * server + 0.5 + 10
    else:
        hourly = cloud.api.get("/instance/v1/zones/fr-par-1/products/servers")["servers"][cloud.size]["hourly_price"]
        server = 730 * (hourly + 20 * 0.0001 + 0.005)  # with its root volume and its address
        total = 4 * server + 730 * (0.0001 + 0.02 + 0.005)
    total = pytest.approx(total, abs=0.006)
    with subtests.test("a new cluster"):
        assert (amounts(planned), planned["currency"], planned["complete"]) == ((0, total, total), currency, True)
    with subtests.test("nothing changes"):
        assert amounts(cost(cloud, file)) == amounts(cost(cloud, file, "roll")) == (total, total, 0)
    with subtests.test("the audit"):
        assert cloud.module("cluster_info", cluster_file=file)["clusters"][0]["monthly_cost"] == total
    with subtests.test("scaling and a roll"):
        cp, group = file["slipway_groups"]
        for step in (1, -1):
            scaled = {**file, "slipway_groups": [cp, {**group, "count": workers + step}]}
            assert cost(cloud, scaled)["change"] == pytest.approx(step * server, abs=0.011)
        rolled = flows.plan(cloud, {**file, "slipway_groups": [cp, {**group, "image": cloud.other_image}]}, "roll")
        assert (bool(rolled["plan"]), amounts(rolled["monthly_cost"])) == (True, (total, total, 0))
    with subtests.test("a teardown counts what it keeps"):
        assert amounts(cost(cloud, file, "teardown"))[:2] == (total, 0)
        kept = cost(cloud, {**file, "slipway_keep": ["group_volumes"]}, "teardown")
        assert kept["after"] == (0.07 if cloud.provider == "scaleway" else 0.5)
    with subtests.test("prices need at most two requests"):
        for goal, before in zip(("provision", "roll"), REQUESTS_WITHOUT_PRICES[cloud.provider], strict=True):
            with cloud.recording() as seen:
                found = cost(cloud, plain, goal)
            assert len(seen.requests) <= before + 2
            assert found["complete"] == (cloud.provider == "scaleway")
        with cloud.recording() as seen:
            cost(cloud, plain, "teardown")
        assert len(seen.requests) <= TEARDOWN_REQUESTS.get(cloud.provider, len(seen.requests))
        assert sum(bool(re.search(PRICE_PATHS, request.path)) for request in seen.requests) <= 2


@pytest.mark.parametrize("provider", ["digitalocean", "scaleway"])
def test_prices_that_cannot_be_read_are_asked_for_once_and_stop_nothing(make_cloud, provider):
    cloud = make_cloud(provider)
    file = cloud.cluster_file(workers=0)
    flows.provision(cloud, file)
    for fault in (faults.server_error(), faults.reply(403), faults.reset(), faults.reply(200, {"nothing": 1})):
        rule = cloud.proxy.add(fault, path=PRICE_PATHS)
        planned = flows.plan(cloud, file)
        assert (rule.fired, amounts(planned["monthly_cost"])) == (1, (None, None, 0))
        assert planned["lines"][-1].startswith("Monthly cost: unknown. Not priced: 1 load balancer")
        assert "prices could not be read" in planned["lines"][-1]
        assert cloud.module("cluster_info")["clusters"][0]["monthly_cost"] is None
        cloud.proxy.remove(rule)


@pytest.mark.parametrize(
    ("provider", "expected"),
    [("digitalocean", {"nat_gateway": 40}), ("scaleway", {"nat_gateway": 21.9, "nat_gateway_address": 3.65})],
)
def test_a_nat_gateway_is_counted_by_every_plan_and_by_the_audit(make_cloud, provider, expected):
    cloud = make_cloud(provider)
    prices = {"currency": "USD", "nat_gateway": 40} if provider == "digitalocean" else None
    groups = [cloud.group("cp", "control_plane", public_ip=False)]
    file = cloud.cluster_file(groups=groups, prices=prices, roll_without_drain=True)

    def of_gateway(items, key):
        return {item["kind"]: item[key] for item in items if item["kind"].startswith("nat_gateway")}

    assert of_gateway(cost(cloud, file)["items"], "after") == expected
    flows.provision(cloud, file)
    for goal in ("provision", "roll", "teardown"):
        assert of_gateway(cost(cloud, file, goal)["items"], "before") == expected
    audited = cloud.module("cluster_info", cluster_file=file)["clusters"][0]
    assert of_gateway(audited["resources"], "monthly_cost") == expected


def test_a_stopped_instance_is_free_unless_it_is_in_standby(scaleway):
    file = scaleway.cluster_file()
    flows.provision(scaleway, file)
    for name, action in (("shop-cp-1", "stop_in_place"), ("shop-workers-1", "poweroff")):
        server = scaleway.server(name)
        scaleway.api.post(f"/instance/v1/zones/{server['zone']}/servers/{server['id']}/action", {"action": action})
    scaleway.snapshot()  # it waits until both have stopped
    servers = [item for item in cost(scaleway, file)["items"] if item["kind"] == "server"]
    assert [(item["before"] > 0, item["after"] > 0) for item in servers] == [(True, True), (False, True)]


def test_an_unchanged_run_shows_and_publishes_the_cost(digitalocean):
    file = digitalocean.cluster_file(workers=0, prices={"currency": "EUR", "load_balancer": 10})
    flows.provision(digitalocean, file)
    run = digitalocean.playbook("provision", file).succeeded()
    published = run.stats["report_provision"]["shop"]["monthly_cost"]
    assert run.output.count(f"Monthly cost of what is priced: {published['after']:.2f} USD, with no change.") == 1
    assert "Not priced: 1 load balancer." in run.output
    assert "Your own prices are not used" in run.output
