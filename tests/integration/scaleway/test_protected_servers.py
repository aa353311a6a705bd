"""A server that its owner has marked as protected is kept and named."""

from tests.sandbox import faults
from tests.support.cloud import only
from tests.support.flows import converge, refused


def build(cloud, count):
    cloud.module("network", cluster="shop")
    cloud.module("instance_group", cluster="shop", groups=[cloud.group(count=count)])
    return cloud.server(f"shop-workers-{count}")


def protect(cloud, server, protected=True):
    cloud.api.patch(f"/instance/v1/zones/{server['zone']}/servers/{server['id']}", {"protected": protected})


def test_scaling_and_teardown_keep_it_until_the_protection_is_removed(scaleway):
    server = build(scaleway, 2)
    protect(scaleway, server)
    options = {"cluster": "shop", "groups": [scaleway.group(count=2)]}
    assert "it is protected" in refused(scaleway, "instance_group", **options, replace=[server["name"]])

    for module, options in (
        ("instance_group", {"groups": [scaleway.group(count=0)]}),
        ("cluster_teardown", {"confirm": "shop"}),
    ):
        result = converge(scaleway, module, cluster="shop", **options)
        assert "it is protected" in only(result["kept"], id=server["id"])["reason"]
        assert any(line.startswith("shop-workers-2 is protected") for line in result["warnings"])
        assert scaleway.servers() == [server]

    protect(scaleway, server, False)
    scaleway.module("cluster_teardown", cluster="shop", confirm="shop")
    assert scaleway.snapshot() == {}


def test_it_keeps_its_network_and_its_disk_if_the_list_did_not_show_the_protection(scaleway):
    protect(scaleway, build(scaleway, 1))
    before = scaleway.snapshot()

    def hide(document):
        for server in document["servers"]:
            del server["protected"]

    scaleway.proxy.add(faults.rewrite(hide), method="GET", path=r"/servers\?")

    assert "it is protected" in scaleway.module_fails("cluster_teardown", cluster="shop", confirm="shop")["msg"]
    after = scaleway.snapshot()
    assert [after[kind] for kind in ("server", "volume")] == [before[kind] for kind in ("server", "volume")]
