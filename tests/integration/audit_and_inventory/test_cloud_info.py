"""cloud_info lists the names that the cluster file accepts."""

from tests.sandbox import faults
from tests.support import flows


def names(entries):
    return [entry["name"] for entry in entries]


def test_the_cluster_file_accepts_every_name(cloud):
    with cloud.recording() as seen:
        found = cloud.module("cloud_info")
    assert (seen.writes, found["changed"], found["unreadable"]) == ([], False, [])
    assert cloud.region in names(found["regions"])
    assert cloud.size in names(found["sizes"])
    assert cloud.image in names(found["images"])
    assert bool(found["quotas"]) == (cloud.provider != "scaleway")  # the simulator has no limit by default
    assert bool(found["zones"]) == (cloud.provider != "digitalocean")
    assert bool(found["external_networks"]) == (cloud.provider == "openstack")

    disk = {} if cloud.provider == "digitalocean" else {"root_volume_gb": 30}
    variants = [{"size": size["name"], "zones": size["zones"] or None} for size in found["sizes"]]
    variants += [{"image": image["name"], "zones": image["zones"] or None} for image in found["images"]]
    variants += [{"zones": [zone]} for zone in names(found["zones"])]
    variants += [{"volumes": [{"name": "data", "size_gb": 1, "type": kind}]} for kind in names(found["volume_types"])]
    groups = [cloud.group(f"g{number}", **disk, **variant) for number, variant in enumerate(variants)]
    network = {"external": found["external_networks"][0]["name"]} if found["external_networks"] else None
    api = {"size": found["load_balancer_sizes"][0]["name"]} if found["load_balancer_sizes"] else None
    groups += [cloud.group("cp", "control_plane"), cloud.group("a", size="x"), cloud.group("b", image="x")]
    message = flows.refused(
        cloud, "cluster_plan", cluster_file=cloud.cluster_file(groups=groups, network=network, api=api)
    )
    problems = [line for line in message.splitlines()[1:] if not line.startswith("- Quota")]
    assert [line.partition(". The module slipway.cloud.cloud_info lists the ")[2] for line in problems] == [
        "sizes.",
        "images.",
    ], message


def test_without_a_region_it_lists_the_regions(cloud):
    for name in ("SCW_DEFAULT_REGION", "SCW_DEFAULT_ZONE", "OS_REGION_NAME"):
        cloud.env.pop(name, None)
    found = cloud.module("cloud_info", region=None, sections=["regions", "sizes"])
    assert cloud.region in names(found["regions"])
    if cloud.provider != "openstack":  # which has one region, and uses it
        assert (found["sizes"], [entry["section"] for entry in found["unreadable"]]) == ([], ["sizes"])
        assert "region" not in found["place"]
    assert "cloud_info lists the regions" in flows.refused(cloud, "cloud_info", region="nowhere")


def test_sizes_are_filtered_and_the_cheapest_is_first(scaleway):
    scaleway.simulator.settings.out_of_stock = {"fr-par-2/DEV1-L"}

    def sizes(**filters):
        return scaleway.module("cloud_info", sections=["sizes"], **filters)["sizes"]

    found = sizes(min_cores=4, min_memory_gb=8, max_price=40)
    assert [(size["name"], size["monthly_price"], len(size["zones"])) for size in found] == [
        ("DEV1-L", 32.85, 2),
        ("PLAY2-MICRO", 36.5, 3),
    ]
    assert names(sizes(name="dev1-*l", zone="fr-par-2")) == ["DEV1-XL"]
    assert [size["available"] for size in sizes(name="DEV1-L", zone="fr-par-2", include_unavailable=True)] == [False]
    assert [size["architecture"] for size in sizes(name="arm")] == ["arm64"]
    assert "Similar names: fr-par" in flows.refused(scaleway, "cloud_info", zone="fr-par-9")
    assert "Similar names: sizes" in flows.refused(scaleway, "cloud_info", sections=["size"])


def test_a_forbidden_service_hides_only_its_section(scaleway):
    scaleway.simulator.settings.quotas = {"server": 7}
    scaleway.proxy.add(faults.reply(403), path="^/lb/|product-catalog")
    found = scaleway.module("cloud_info", name="s")
    assert [entry["section"] for entry in found["unreadable"]] == ["load_balancer_sizes"]
    assert found["quotas"] == [{"name": "server", "zone": None, "limit": 7, "used": None}]
    assert {size["monthly_price"] for size in found["sizes"]} == {None}
    scaleway.proxy.add(faults.reply(401))
    assert "401" in flows.refused(scaleway, "cloud_info")


def test_an_ad_hoc_command_prints_the_table_and_the_data_only_on_request(digitalocean):
    output = digitalocean.adhoc("cloud_info", min_disk_gb=100).succeeded().output
    assert "s-4vcpu-8gb 4 8 GB 160 GB 48.00 USD" in " ".join(output.split())
    assert "Load balancer sizes: any number from 1 to 100." in output
    assert ("s-2vcpu-4gb" in output, "monthly_price" in output) == (False, False)
    assert "monthly_price" in digitalocean.adhoc("cloud_info", args=["-v"], sections="sizes").succeeded().output


def test_an_openstack_cloud_with_several_regions_lists_them(openstack):
    def add_a_region(reply):
        for service in reply["token"]["catalog"]:
            service["endpoints"] += [one | {"region": "Two", "region_id": "Two"} for one in service["endpoints"]]

    openstack.env.pop("OS_REGION_NAME", None)
    openstack.proxy.add(faults.rewrite(add_a_region), path="auth/tokens")
    found = openstack.module("cloud_info", region=None)
    assert (names(found["regions"]), found["sizes"]) == ([openstack.region, "Two"], [])
    assert found["lines"][-1].endswith("They depend on the region. Give one in the option region.")
