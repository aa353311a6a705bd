"""The NAT gateway that a cluster with private servers gets on its own network."""

import pytest

from ansible_collections.slipway.cloud.plugins.plugin_utils import inventory
from ansible_collections.slipway.cloud.plugins.plugin_utils.ssh.arguments import SshSettings
from tests.integration.all_clouds.test_gateways import admitted, warnings
from tests.sandbox import faults
from tests.support import flows
from tests.support.cloud import ADMIN_RANGE, only
from tests.support.roles import module_calls

KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI" + "A" * 43
OTHER_KEY = KEY[:-1] + "B"
FORBIDDEN = faults.reply(403, {"id": "forbidden", "message": "You are not authorized to perform this operation"})


@pytest.fixture(params=["digitalocean", "scaleway"])
def simulated(request, make_cloud):
    return make_cloud(request.param)


def file_of(cloud, *groups, public_ip=False, cidrs=(ADMIN_RANGE,), key=KEY, **keys):
    return cloud.cluster_file(
        api={"allowed_cidrs": [ADMIN_RANGE]},
        ssh={"public_key": key, "allowed_cidrs": list(cidrs)},
        groups=[cloud.group("cp", "control_plane", public_ip=public_ip), *groups],
        **keys,
    )


def address_of(cloud):
    gateway = only(cloud.list("nat_gateway"))
    return gateway["ipv4"]["address"] if "ipv4" in gateway else gateway["egresses"]["public_gateways"][0]["ipv4"]


def bastion(scaleway):
    return only(list(scaleway.simulator._cloud.tables["gateway"].values()))


def refused(cloud, file):
    return flows.refused(cloud, "cluster_plan", cluster_file=file, goal="provision")


def leftovers(cloud):
    return {kind for kind, items in cloud.resources().items() if any(not cloud.is_built_in(kind, i) for i in items)}


def test_one_file_gives_private_servers_a_gateway_and_a_way_in(simulated):
    file = file_of(simulated, simulated.group("jump", "bastion"))
    planned = flows.plan(simulated, file)
    for call in module_calls("provision", file, planned):
        if call.step == "instance_group":  # before the first server boots
            gateway = only(simulated.list("nat_gateway"))
            assert gateway.get("state") == "ACTIVE" or only(gateway["gateway_networks"])["status"] == "ready"
            assert address_of(simulated) in admitted(simulated)
        simulated.module(call.module, **call.options)

    again = flows.plan(simulated, file)
    assert (again["plan"], again["kept"], again.get("warnings", [])) == ([], [], [])
    assert again["lines"][0].endswith("nothing to change.")
    hosts = inventory.build(simulated.provider, [{**again, "cluster": "shop"}]).login_commands
    if simulated.provider == "scaleway":
        assert "Group jump gets no server" in "\n".join(planned["lines"])
        assert list(hosts) == ["shop-cp-1"]
        built = inventory.build("scaleway", [{**again, "cluster": "shop"}], settings=SshSettings("key"))
        assert f"-p 61000 -W %h:%p bastion@{address_of(simulated)}" in built.login_commands["shop-cp-1"]
        assert "-l bastion -p 61000 -W" in built.hosts["shop-cp-1"]["ansible_ssh_common_args"]
        assert f"ProxyJump=bastion@{address_of(simulated)}:61000" in hosts["shop-cp-1"]
    else:
        assert f"ProxyJump=root@{simulated.server('shop-jump-1')['public_ip']} " in hosts["shop-cp-1"]
    audited = only(simulated.module("cluster_info")["clusters"])
    assert audited["nat_gateway"] == again["network"]["nat_gateway"]
    assert "nat_gateway" in {resource["kind"] for resource in audited["resources"]}

    assert not simulated.module("network", cluster="shop")["changed"]
    assert "would no longer reach the internet" in flows.refused(
        simulated, "network", cluster="shop", nat_gateway=False
    )
    simulated.module_fails("network", cluster="shop", state="absent")
    assert len(simulated.list("nat_gateway")) == 1
    flows.teardown(simulated)
    assert leftovers(simulated) == set()


def test_the_network_module_creates_and_deletes_the_gateway(simulated):
    flows.converge(simulated, "network", cluster="shop")
    for removal in ({"nat_gateway": False}, {"state": "absent"}):
        result = flows.converge(simulated, "network", cluster="shop", nat_gateway=True)
        assert result["network"]["nat_gateway"]["address"] == address_of(simulated)
        flows.converge(simulated, "network", cluster="shop", **removal)
        assert not {"nat_gateway", "nat_gateway_address"} & leftovers(simulated)
    assert leftovers(simulated) == set()


def test_a_gateway_that_someone_gave_our_network_is_used_and_never_deleted(simulated):
    simulated.module("network", cluster="shop")
    address = simulated.create_gateway("shop")
    assert "nat_gateway" not in {entry["kind"] for entry in flows.provision(simulated, file_of(simulated))}
    assert "used by" in simulated.module_fails("cluster_teardown", cluster="shop", confirm="shop")["msg"]
    assert address_of(simulated) == address


def test_an_existing_network_gets_no_gateway(simulated):
    simulated.create_foreign_network("office")
    message = flows.refused(simulated, "network", cluster="shop", existing="office", nat_gateway=True)
    assert "nat_gateway is set, but an existing network is never changed" in message


def test_only_a_cluster_with_a_gateway_needs_the_permission(simulated):
    def forbid():
        if simulated.provider == "scaleway":
            simulated.simulator.settings.denied_apis |= {"vpc-gw", "iam"}
        else:
            simulated.proxy.add(FORBIDDEN, path="/vpc_nat_gateways")

    simulated.module("network", cluster="blog")
    simulated.module("network", cluster="shop", nat_gateway=True)
    forbid()
    message = flows.refused(simulated, "network", cluster="news", nat_gateway=True)
    assert "NAT gateways: they cannot be listed" in message
    flows.teardown(simulated, "blog")
    message = simulated.module_fails("cluster_teardown", cluster="shop", confirm="shop")["msg"]
    assert "it may still have a NAT gateway" in message
    assert "nat_gateway" in flows.plan(simulated, file_of(simulated), "teardown")["monthly_cost"]["not_listed"]


def test_a_cluster_without_a_gateway_reads_neither_gateways_nor_project_keys(scaleway):
    scaleway.module("network", cluster="shop")
    with scaleway.recording() as seen:
        scaleway.module("cluster_info")
        flows.teardown(scaleway)
    assert [request.path for request in seen.requests if "gateways" in request.path or "/iam/" in request.path] == []


def test_a_teardown_plan_names_the_address_that_is_lost(simulated):
    simulated.module("network", cluster="shop", nat_gateway=True)
    address = address_of(simulated)
    for keep in ([], [address]):
        file = file_of(simulated, keep=keep)
        planned = simulated.module("cluster_plan", cluster_file=file, goal="teardown", check=True)
        assert (f"Teardown releases {address}" in str(planned.get("warnings"))) == (not keep)


def test_an_unneeded_gateway_is_kept_until_it_is_pruned(digitalocean):
    cloud = digitalocean
    public = file_of(cloud, public_ip=None)
    flows.provision(cloud, public)
    flows.provision(cloud, file_of(cloud, cloud.group("inner", public_ip=False), public_ip=None, protected=True))
    address = address_of(cloud)
    assert address in admitted(cloud)
    assert "still used by shop-inner-1" in only(flows.plan(cloud, public)["kept"], kind="nat_gateway")["reason"]

    empty = file_of(cloud, cloud.group("inner", public_ip=False, count=0), public_ip=None, prune=True, protected=False)
    assert "nat_gateway" not in {entry["kind"] for entry in flows.plan(cloud, empty)["plan"]}

    pruning = {**public, "slipway_prune": True}
    assert "it is protected, and this run would delete its NAT gateway" in refused(cloud, pruning)
    pruning["slipway_protected"] = False
    assert "nat_gateway" in {entry["kind"] for entry in flows.plan(cloud, pruning)["saved_plan"]["dangerous"]}
    flows.provision(cloud, pruning)
    assert (cloud.list("nat_gateway"), address in admitted(cloud)) == ([], False)
    with cloud.recording() as seen:
        assert flows.plan(cloud, public)["plan"] == []
    assert [request.path for request in seen.requests if "gateways" in request.path] == []


def test_a_roll_creates_the_gateway_before_the_first_private_server(digitalocean):
    cloud = digitalocean
    flows.provision(cloud, file_of(cloud, cloud.group("workers"), public_ip=None))
    file = file_of(cloud, cloud.group("workers", public_ip=False), public_ip=None, roll_without_drain=True)
    calls = list(module_calls("roll", file, flows.plan(cloud, file, "roll")))
    assert calls[0].module == "network"
    for call in calls:
        cloud.module(call.module, **call.options)
    assert [server["public_ip"] for server in cloud.servers() if "workers" in server["name"]] == [None]
    assert address_of(cloud) in admitted(cloud)
    assert flows.plan(cloud, file)["plan"] == []


def test_scaleway_refuses_public_servers_beside_a_gateway(scaleway):
    mixed = file_of(scaleway, scaleway.group("web"))
    assert "Set public_ip: false in every group" in refused(scaleway, mixed)
    flows.provision(scaleway, file_of(scaleway, public_ip=None))
    assert "would stop shop-cp-1 from answering" in refused(scaleway, file_of(scaleway))
    assert "would stop shop-cp-1" in flows.refused(scaleway, "network", cluster="shop", nat_gateway=True)


def test_scaleway_refuses_to_make_a_server_behind_the_gateway_public(scaleway):
    flows.provision(scaleway, file_of(scaleway))
    assert "tear the cluster down first" in refused(scaleway, file_of(scaleway, public_ip=True, prune=True))
    message = flows.refused(scaleway, "floating_ip", cluster="shop", server="shop-cp-1")
    assert "does not answer on a public address" in message


def test_the_bastion_follows_the_file_and_is_never_open_to_everyone(scaleway):
    file = file_of(scaleway)
    assert "adds the key to the project" in warnings(scaleway, file)
    with scaleway.recording() as seen:
        flows.provision(scaleway, file)
    writes = [(request.method, request.path.rpartition("/")[2]) for request in seen.writes if "vpc-gw" in request.path]
    assert writes[1:3] == [("POST", "gateways"), ("PUT", "bastion-allowed-ips")]
    assert writes[-1] == ("POST", "gateway-networks")
    gateway = bastion(scaleway)
    assert (gateway["bastion_allowed_ips"], gateway["_bastion_keys"]) == ([ADMIN_RANGE], [KEY])
    assert (gateway["bastion_enabled"], scaleway.list("ssh_key")) == (True, [])

    wider = file_of(scaleway, cidrs=[ADMIN_RANGE, "192.0.2.0/24", "2001:db8::/32"])
    assert "This will open SSH to 192.0.2.0/24 on NAT gateway" in "\n".join(flows.plan(scaleway, wider)["notices"])
    flows.provision(scaleway, wider)
    assert set(gateway["bastion_allowed_ips"]) == {ADMIN_RANGE, "192.0.2.0/24"}

    scaleway.api.post(
        "/iam/v1alpha1/ssh-keys", {"name": "a", "public_key": OTHER_KEY, "project_id": scaleway.project_id}
    )
    with scaleway.recording() as seen:
        result = flows.converge(scaleway, "network", cluster="shop", ssh_public_key=OTHER_KEY)
    assert (gateway["_bastion_keys"], result.get("warnings", [])) == ([OTHER_KEY], [])
    assert [request for request in seen.writes if "iam" in request.path] == []

    flows.provision(scaleway, file_of(scaleway, cidrs=[]))
    assert not gateway["bastion_enabled"]


def test_a_kept_address_goes_to_the_next_gateway(scaleway):
    address = scaleway.module("network", cluster="shop", nat_gateway=True)["network"]["nat_gateway"]["address"]
    flows.teardown(scaleway, keep=[address])
    assert leftovers(scaleway) == {"nat_gateway_address"}
    scaleway.module("network", cluster="shop", nat_gateway=True)
    assert address_of(scaleway) == address


def test_a_failed_gateway_is_replaced(simulated):
    simulated.module("network", cluster="shop", nat_gateway=True)
    state = simulated.simulator._cloud
    failed = only(
        list((state.nat_gateways if simulated.provider == "digitalocean" else state.tables["gateway"]).values())
    )
    failed.update({"state": "ERROR"} if "state" in failed else {"status": "failed"})
    flows.converge(simulated, "network", cluster="shop", nat_gateway=True)
    assert only(simulated.list("nat_gateway"))["id"] != failed["id"]


@pytest.mark.soak
@pytest.mark.parametrize("is_finished", [True, False], ids=["next-run", "teardown"])
def test_a_run_that_stops_at_any_write_leaves_no_key_and_no_open_bastion(scaleway, is_finished):
    options = {"cluster": "shop", "nat_gateway": True, "ssh_allowed_cidrs": [ADMIN_RANGE], "ssh_public_key": KEY}
    with scaleway.recording() as seen:
        scaleway.module("network", **options)
    flows.teardown(scaleway)
    for done in range(3, len(seen.writes)):
        rule = scaleway.proxy.add(faults.reply(400, {"message": "stopped"}), is_write=True, skip=done)
        scaleway.module_fails("network", **options)
        scaleway.proxy.remove(rule)
        for gateway in scaleway.list("nat_gateway"):
            assert not gateway["bastion_enabled"] or gateway["bastion_allowed_ips"] == [ADMIN_RANGE]
        if is_finished:
            flows.converge(scaleway, "network", **options)
            assert (bastion(scaleway)["_bastion_keys"], scaleway.list("ssh_key")) == ([KEY], [])
            assert len(scaleway.list("nat_gateway_address")) == 1
        flows.teardown(scaleway)
        assert leftovers(scaleway) == set(), done


@pytest.mark.soak
def test_the_playbook_writes_the_jump_through_the_gateway(scaleway, tmp_path):
    path = tmp_path / "hosts.yml"
    file = file_of(scaleway, scaleway.group("jump", "bastion"), inventory_file=str(path))
    run = scaleway.playbook("provision", file)
    assert run.rc == 0, run.output
    assert f"ProxyJump=bastion@{address_of(scaleway)}:61000" in run.output
    assert "instead of" not in run.output
    assert f'-l bastion -p 61000 -W "[%h]:%p" {address_of(scaleway)}' in path.read_text()
