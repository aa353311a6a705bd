"""Every module's EXAMPLES run through ansible-playbook, and what comes back is what its RETURN says.

The cluster files in examples/ that fit every cloud run in tests/integration/production/.
"""

import json
import shutil

import jsonschema
import pytest
import yaml

from tests.integration.audit_and_inventory.planting import planter
from tests.integration.installation.test_preflight import installing
from tests.integration.production.examples import PORTABLE, portable
from tests.sandbox.credentials import PROVIDERS
from tests.support import flows, leftovers
from tests.support.commands import ROOT, import_plugin, modules_on_servers

# These need what a server has answered. The tests of its role run kubeconfig_file, and a test below runs the other.
NEED_A_SERVER = {"kubeconfig_file", "kubernetes_login", "kubernetes_plan", "kubernetes_roll_plan"}
NEED_A_SERVER |= {"backup_file", "backup_plan", "restore_plan", "kubernetes_status"}
NEED_A_SERVER |= {"kubernetes_upgrade_plan", "node_drain"}
MODULES = sorted({path.stem for path in ROOT.glob("plugins/modules/[a-z]*.py")} - modules_on_servers() - NEED_A_SERVER)
ON_OPENSTACK = {"route_cleanup"}  # the simulated clouds have no routers
ANSIBLES_OWN = {"changed", "failed", "diff", "invocation", "warnings", "deprecations", "exception", "attempts"}
TYPES = {"str": str, "int": int, "float": int | float, "bool": bool, "list": list, "dict": dict}


def differences(returned, documented, path=""):
    yield from (f"{path}{key} is not documented" for key in returned.keys() - documented.keys())
    for key, entry in documented.items():
        if key not in returned:
            if entry.get("returned", "success") in ("always", "success"):
                yield f"{path}{key} is not returned"
        elif (value := returned[key]) is not None:
            is_list = isinstance(value, list)
            if not isinstance(value, TYPES[entry["type"]]):
                yield f"{path}{key} is not a {entry['type']}"
            elif is_list and not all(isinstance(item, TYPES[entry["elements"]]) for item in value):
                yield f"{path}{key} does not hold {entry['elements']}"
            elif "contains" in entry:
                for item in value if is_list else [value]:
                    yield from differences(item, entry["contains"], f"{path}{key}.")


def assert_documented(name, result):
    own = {key: value for key, value in result.items() if key not in ANSIBLES_OWN and not key.startswith("_ansible")}
    assert sorted(set(differences(own, yaml.safe_load(import_plugin(name).RETURN)))) == []


# What an account must hold for a module's examples to have something to do.


def nothing(cloud):
    pass


def a_cluster(cloud):
    flows.provision(cloud, cloud.cluster_file(api={"load_balancer": False}))


def a_network(cloud):
    cloud.module("network", cluster="shop")


def a_zone(cloud):
    cloud.api.post("/domains", {"name": "example.com"})


def a_cluster_and_two_servers(cloud):
    a_cluster(cloud)
    cloud.create_foreign_server("web-1")
    cloud.create_foreign_server("web-2")


def our_cluster_and_one_of_kops(cloud):
    a_cluster(cloud)
    kops = planter(cloud)
    kops.kops_server("shop.k8s.local", "control-plane", "ControlPlane")
    kops.kops_api("shop.k8s.local")
    kops.kops_etcd("shop.k8s.local", "main", "a")
    kops.settle()


def a_dead_clusters_balancer(cloud):
    site = leftovers.make_network(cloud, "prod-nodes", "10.7.0.0/24")
    leftovers.plant_balancer(cloud, "prod.k8s.local", site=site, exact=True)
    cloud.wait_for_balancers()


def a_dead_clusters_disk(cloud):
    leftovers.plant_data_volume(cloud, "shop")


def routes_on_a_shared_router(cloud):
    leftovers.make_network(cloud, "gone", "10.6.0.0/24")
    [router] = cloud.list("router")
    cloud.http["neutron"].put(f"/routers/{router['id']}", {"router": {"name": "shared"}})
    cloud.module("network", cluster="shop", cidr="10.7.0.0/24", router="shared")
    leftovers.plant_routes(cloud, router["id"], ["10.6.0.9", "10.7.0.9"])


def join(cloud, kube, folder):
    """Give each server a Node, and put the kubeconfig where the examples expect it."""
    for server in cloud.servers():
        spec = {"providerID": f"digitalocean://{server['id']}"}
        status = {"conditions": [{"type": "Ready", "status": "True"}]}
        kube.core.create_node({"metadata": {"name": server["name"]}, "spec": spec, "status": status})
    folder.mkdir()
    for file in ("config", "shop"):
        shutil.copy(kube.kubeconfig, folder / file)


SCENES = {  # the others get a_cluster
    "add_members": nothing,
    "cluster_info": our_cluster_and_one_of_kops,
    "cluster_plan": nothing,
    "dns_record": a_zone,
    "firewall": a_network,
    "floating_ip": a_cluster_and_two_servers,
    "instance_group_info": our_cluster_and_one_of_kops,
    "lb_cleanup": a_dead_clusters_balancer,
    "network": nothing,
    "route_cleanup": routes_on_a_shared_router,
    "show": nothing,
    "volume_cleanup": a_dead_clusters_disk,
    "wait_for_server": nothing,
}


@pytest.mark.parametrize("name", MODULES)
def test_the_examples_run_and_return_what_is_documented(name, make_cloud, request, tmp_path):
    cloud, examples = make_cloud("openstack" if name in ON_OPENSTACK else "digitalocean"), import_plugin(name).EXAMPLES
    SCENES.get(name, a_cluster)(cloud)
    if "~/.kube/" in examples:
        join(cloud, request.getfixturevalue("kube"), tmp_path / ".kube")
    play = {
        "hosts": "localhost",
        "gather_facts": False,
        "vars": {"size": cloud.size, "image": cloud.image},
        "module_defaults": {"group/slipway.cloud.all": {"provider": cloud.provider, "region": cloud.region}},
        "tasks": yaml.safe_load(examples),
    }
    if "provision_result" in examples:
        play["roles"] = ["slipway.cloud.provision"]
    if "provision_result" in examples or name == "control_plane_info":
        play["vars"] |= cloud.cluster_file(workers=0, api={"load_balancer": False})
    (tmp_path / "examples.yml").write_text(yaml.safe_dump([play], sort_keys=False))

    with cloud.recording() as seen:
        # Some examples write a file, from the current directory.
        run = cloud.start("env", "-C", tmp_path, "ansible-playbook", "examples.yml", HOME=str(tmp_path)).wait()
    results = [task["result"] for task in run.succeeded().tasks if task["action"] == f"slipway.cloud.{name}"]
    assert len(results) == sum(f"slipway.cloud.{name}" in task for task in play["tasks"]) > 0
    assert bool(seen.writes) != name.endswith(("_info", "_plan", "show", "wait_for_server"))
    for result in results:
        assert_documented(name, result)


@pytest.mark.parametrize(
    "goal", yaml.safe_load(import_plugin("cluster_plan").DOCUMENTATION)["options"]["goal"]["choices"]
)
def test_every_goal_returns_what_is_documented(digitalocean, goal):
    a_cluster(digitalocean)
    file = digitalocean.cluster_file(api={"load_balancer": False}, roll_without_drain=True)
    if goal in ("upgrade", "backup", "restore", "status"):
        digitalocean.module("kubernetes_record", cluster="shop")
        file["slipway_kubernetes"] = {"version": "1.34.3"}
    assert_documented("cluster_plan", flows.plan(digitalocean, file, goal))


def test_the_plan_of_an_installation_is_returned_as_documented(digitalocean):
    run = digitalocean.playbook("provision", installing(digitalocean), check=True).succeeded()
    results = [task["result"] for task in run.tasks if task["action"] == "slipway.cloud.kubernetes_plan"]
    assert len(results) == 1
    assert_documented("kubernetes_plan", results[0])


def test_a_dead_cluster_is_reported_as_documented(digitalocean):
    a_dead_clusters_disk(digitalocean)
    result = digitalocean.module("cluster_info")
    assert result["leftovers"]
    assert_documented("cluster_info", result)


@pytest.mark.parametrize("name", PORTABLE)
def test_the_schema_accepts_an_example_with_the_names_of_each_cloud(name):
    written = (ROOT / "examples" / f"{name}.yml").read_text()
    files = [portable(name, provider) for provider in PROVIDERS]
    assert yaml.safe_load(written) in files
    assert "PRIVATE KEY" not in written
    schema = json.loads((ROOT / "schema" / "cluster-file.json").read_text())
    validator = jsonschema.validators.validator_for(schema)(schema)
    for file in files:
        validator.validate(file)


def test_the_action_group_has_every_module_that_takes_the_shared_options():
    group = yaml.safe_load((ROOT / "meta" / "runtime.yml").read_text())["action_groups"]["all"]
    assert group == [name for name in MODULES if "slipway.cloud.common" in import_plugin(name).DOCUMENTATION]
