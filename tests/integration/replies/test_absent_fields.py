"""No field that is absent or null crashes a module, or makes it delete more."""

import re
import sys
from dataclasses import replace

import pytest

from tests.integration.replies.altered_replies import fields_of, leave_out
from tests.sandbox import faults
from tests.support.commands import ROOT, run_module
from tests.support.flows import provision
from tests.support.leftovers import plant_balancer, plant_data_volume, site_of
from tests.support.leftovers_flow import run_teardown

# Where null or an empty list is how the API says "none", so that the collection has to believe it.
ONLY_SOURCES = {
    "openstack": (),
    "digitalocean": ("reserved_ips.droplet",),
    "scaleway": (),
}


def cluster_file(cloud, workers=0):
    control_plane = cloud.group("cp", "control_plane", volumes=[{"name": "etcd", "size_gb": 1}])
    return cloud.cluster_file(groups=[control_plane, cloud.group(count=workers)])


@pytest.mark.soak_on("openstack")
@pytest.mark.parametrize("how", ["absent", pytest.param("null", marks=pytest.mark.soak)])
def test_a_cloud_that_leaves_out_all_empty_values(cloud, how):
    def is_empty(path, value):
        is_the_list_itself = len(path) == 1 and value == [] and cloud.provider == "openstack"
        return value in (None, "", [], {}) and not is_the_list_itself and not path[-1].endswith("_config")

    rule, file = leave_out(cloud, is_empty, how), cluster_file(cloud)

    provision(cloud, file)
    assert provision(cloud, file) == []
    plant_balancer(cloud, "shop", public=False)
    assert cloud.module("cluster_info")["clusters"][0]["alive"]
    run_teardown(cloud)

    assert rule.fired
    assert cloud.snapshot() == {}


def plant_a_cluster_and_a_neighbour(cloud):
    """The neighbour is on the cluster's network, and uses things that would otherwise go with the cluster."""
    provision(cloud, cluster_file(cloud))
    site = site_of(cloud, "shop")
    neighbour = cloud.create_foreign_server("neighbour", site.network_id)
    plant_balancer(cloud, "shop", "own", site)
    plant_balancer(cloud, "kubernetes", "shared", replace(site, nodes=(neighbour,)))
    plant_data_volume(cloud, "shop", neighbour)
    cloud.module("floating_ip", cluster="shop", name="lent", server=neighbour["id"])
    cloud.wait_for_balancers()


def words_of_the_adapters(provider):
    """A field that the code never names cannot matter, and trying each one would take many times as long."""
    files = (ROOT / "plugins/module_utils/providers" / provider).glob("*.py")
    return {word for file in files for word in re.findall(r"""["']([\w:-]+)["']""", file.read_text())}


@pytest.mark.soak
@pytest.mark.parametrize("how", ["absent", "null"])
@pytest.mark.parametrize("module", ["cluster_teardown", "cluster_plan", "cluster_info"])
def test_each_field_in_turn(cloud, module, how):
    plant_a_cluster_and_a_neighbour(cloud)
    options = {
        "cluster_teardown": {"cluster": "shop", "delete_data_volumes": True},
        "cluster_plan": {"cluster_file": cluster_file(cloud, workers=1)},
        "cluster_info": {},
    }[module] | {"provider": cloud.provider, "region": cloud.region, "timeout": 20}
    seen, left_out, problems = set(), [], []
    leave_out(cloud, lambda path, _value: path in left_out, how)
    cloud.proxy.add(faults.rewrite(lambda reply: seen.update(path for path, _value in fields_of(reply))), method="GET")
    cloud.proxy.add(faults.stale_list(repeats=sys.maxsize))  # nothing is written, so the first replies stay true

    def deletions(result):
        return {(entry["kind"], entry["id"]) for entry in result.get("plan", ()) if entry["action"] == "delete"}

    whole = run_module(module, options, cloud.env, check=True)
    assert not whole.get("failed"), whole["msg"]
    words = words_of_the_adapters(cloud.provider)
    for path in sorted(path for path in seen if words.issuperset(path)):
        left_out[:], field = [path], ".".join(path)
        result = run_module(module, options, cloud.env, check=True)
        message = result.get("msg", "")
        is_explained = re.search("without its|no list|is empty|kept changing", message) or module != "cluster_info"
        if result.get("failed") and ("Unexpected" in message or not is_explained):
            problems.append(f"{field}: {message}")
        if (more := deletions(result) - deletions(whole)) and field not in ONLY_SOURCES[cloud.provider]:
            problems.append(f"{field}: also deletes {more}")

    assert left_out
    assert not problems, "\n".join(problems)
