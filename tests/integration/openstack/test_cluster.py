"""The keys of the cluster file that show only on OpenStack, and its credentials, quotas and pages."""

import base64

import pytest
import yaml

from tests.sandbox import faults
from tests.support.cloud import only
from tests.support.flows import gist, provision, refused, teardown

SCRIPT = "#!/bin/sh\r\necho {{ x }} $HOME __SLIPWAY_MEMBER_NAME__ __SLIPWAY_API_ADDRESS__ é\n"


def inbound(openstack, name):
    rules = only(openstack.list("security_group"), name=name)["security_group_rules"]
    keys = ("protocol", "port_range_min", "port_range_max", "remote_ip_prefix")
    return {tuple(rule[key] for key in keys) for rule in rules if rule["direction"] == "ingress"}


def test_every_key(openstack, tmp_path, subtests):
    (tmp_path / "user-data").write_bytes(SCRIPT.encode())
    groups = [
        openstack.group("cp", "master", zones="nova", root_volume_gb=20, user_data_file=str(tmp_path / "user-data")),
        openstack.group("door", "bastion", tags=["edge"], rules=[{"protocol": "icmp", "cidrs": ["0.0.0.0/0", "::/0"]}]),
    ]
    network = {"cidr": "10.6.0.0/24", "dns_servers": ["192.0.2.53"], "mtu": 1400, "pod_cidrs": ["10.244.0.0/16"]}
    api = {"port": 443, "allowed_cidrs": ["198.51.100.0/24"], "driver": "amphora"}
    file = openstack.cluster_file(groups=groups, network=network, api=api)
    provision(openstack, file)

    balancer, door = openstack.balancer("shop-api"), openstack.server("shop-door-1")
    cp = openstack.admin_http["nova"].get(f"/servers/{openstack.server('shop-cp-1')['id']}")["server"]
    script = SCRIPT.replace("__SLIPWAY_MEMBER_NAME__", "shop-cp-1").replace(
        "__SLIPWAY_API_ADDRESS__", balancer["address"]
    )
    with subtests.test("the server has its user data, disk, key and server group"):
        assert base64.b64decode(cp["OS-EXT-SRV-ATTR:user_data"]).decode() == script
        assert only(openstack.volumes(), attached_to=cp["id"])["size_gb"] == 20
        assert only(openstack.list("key_pair"), name=cp["key_name"])["public_key"] in openstack.public_key
        spread = only(openstack.list("server_group"))
        assert (spread["policy"], spread["members"]) == ("soft-anti-affinity", [cp["id"]])
    with subtests.test("the network has its MTU and DNS servers"):
        assert (only(openstack.list("network"))["mtu"], only(openstack.list("subnet"))["dns_nameservers"]) == (
            1400,
            ["192.0.2.53"],
        )
    with subtests.test("the listener admits the right addresses"):
        nat = only(openstack.list("router"))["external_gateway_info"]["external_fixed_ips"][0]["ip_address"]
        admitted = {"198.51.100.0/24", "10.6.0.0/24", f"{nat}/32", f"{door['public_ip']}/32"}
        assert set(only(openstack.list("listener"), protocol_port=443)["allowed_cidrs"]) == admitted
    with subtests.test("the security groups have the right rules"):
        assert inbound(openstack, "shop-cp") == {("tcp", 443, 443, "10.6.0.0/24")}
        assert inbound(openstack, "shop") == {
            (None, None, None, None),
            (None, None, None, "10.244.0.0/16"),
            ("tcp", 22, 22, "198.51.100.0/24"),
            ("tcp", 10256, 10256, "10.6.0.0/24"),
            ("tcp", 30000, 32767, "10.6.0.0/24"),
            ("udp", 30000, 32767, "10.6.0.0/24"),
        }
    with subtests.test("a second run changes nothing"):
        assert provision(openstack, file) == []

    # The controller and a person leave their traces, and someone takes the server out of our groups and stops it.
    neutron, nova = openstack.http["neutron"], openstack.http["nova"]
    port = only(openstack.list("port"), device_id=door["id"])
    theirs = neutron.post("/security-groups", {"security_group": {"name": "lb-sg"}})["security_group"]["id"]
    pairs = [*port["allowed_address_pairs"], {"ip_address": "10.245.1.0/24"}]
    neutron.put(f"/ports/{port['id']}", {"port": {"security_groups": [theirs], "allowed_address_pairs": pairs}})
    nova.put(f"/servers/{door['id']}/tags/theirs")
    nova.post(f"/servers/{door['id']}/metadata", {"metadata": {"owner": "ops"}})
    nova.post(f"/servers/{door['id']}/action", {"os-stop": None})
    groups[1] = openstack.group("door", "bastion", tags=["inner"])
    plainer = openstack.cluster_file(groups=groups, network={"cidr": "10.6.0.0/24"})
    provision(openstack, plainer)

    with subtests.test("the port keeps what others added"):
        now = only(openstack.list("port"), id=port["id"])
        assert set(now["security_groups"]) == {theirs, *port["security_groups"]}
        assert [pair["ip_address"] for pair in now["allowed_address_pairs"]] == ["10.245.1.0/24"]
    with subtests.test("the server runs again and keeps the tags of others"):
        server = only(openstack.list("server"), id=door["id"])
        assert ({*server["tags"]} & {"edge", "inner", "theirs"}, server["metadata"]["owner"]) == (
            {"inner", "theirs"},
            "ops",
        )
        assert (server["status"], only(openstack.list("subnet"))["dns_nameservers"]) == ("ACTIVE", [])
    with subtests.test("the listener admits everyone again"):
        assert not only(openstack.list("listener"), protocol_port=6443)["allowed_cidrs"]
    with subtests.test("a second run of the changed file changes nothing"):
        assert provision(openstack, plainer) == []
    teardown(openstack)
    assert {kind: list(items) for kind, items in openstack.snapshot().items()} == {"security_group": [theirs]}


def test_a_server_that_finds_no_host_fails_the_run_and_is_replaced_by_the_next(openstack):
    """Nova is really asked for the impossible: a second server under hard anti-affinity on the lab's one host."""
    body = {"server_group": {"name": "strict", "policy": "anti-affinity"}}
    strict = openstack.http["nova"].post("/os-server-groups", body)["server_group"]["id"]
    options = {"cluster": "shop", "groups": [openstack.group("cp", "control_plane", 2)]}
    openstack.module("network", cluster="shop")
    swap = faults.rewrite(lambda reply: {"server_group": {"id": strict}})
    openstack.proxy.add(swap, method="POST", path="/os-server-groups$")
    openstack.module("instance_group", cluster="shop", groups=[openstack.group("cp", "control_plane", 1)])
    openstack.http["nova"].delete(
        f"/os-server-groups/{only([g for g in openstack.list('server_group') if g['id'] != strict])['id']}"
    )

    failure = openstack.module_fails("instance_group", **options)
    assert "No valid host" in failure["msg"]
    assert ("create", "server", "shop-cp-2") in gist(failure["plan"])
    done = openstack.module("instance_group", **options)["plan"]
    assert gist(done) == [("create", "server", "shop-cp-2"), ("delete", "server", "shop-cp-2")]
    assert [server["status"] for server in openstack.servers()] == ["active", "active"]


def test_too_little_quota_is_known_beforehand(openstack):
    admin, project = openstack.admin_http, openstack.project_id
    admin["nova"].put(f"/os-quota-sets/{project}", {"quota_set": {"instances": 2}})
    admin["neutron"].put(f"/quotas/{project}", {"quota": {"floatingip": 0}})
    admin["cinder"].put(f"/os-quota-sets/{project}", {"quota_set": {"gigabytes": 5}})
    admin["octavia"].put(f"/quotas/{project}", {"quota": {"load_balancer": 0}})
    groups = [openstack.group("cp", "control_plane", 3, volumes=[{"name": "etcd", "size_gb": 2}])]
    message = refused(openstack, "cluster_plan", cluster_file=openstack.cluster_file(groups=groups))
    for name, needed, left in (("server", 3, 2), ("floating_ip", 1, 0), ("volume_gb", 6, 5), ("load_balancer", 1, 0)):
        assert f"Quota for {name}: the plan needs {needed} more, and {left} of {left} are left" in message


@pytest.mark.soak
def test_lists_longer_than_a_page_and_an_administrators_view(openstack, make_cloud):
    file = openstack.cluster_file(workers=2)
    provision(openstack, file)

    def small_pages(request, proceed):
        request.query = f"{request.query}&limit=2"
        return proceed()

    pages = r"/(ports|security-groups|servers/detail)(\?|$)"
    openstack.proxy.add(small_pages, method="GET", path=pages)
    with openstack.recording() as seen:
        assert provision(openstack, file) == []
    assert {request.service for request in seen.requests if "marker=" in request.query} == {"neutron", "nova"}

    before, elsewhere = openstack.snapshot(), make_cloud("openstack")
    keystone = elsewhere.admin_http["keystone"]
    role = only(keystone.get("/roles")["roles"], name="admin")["id"]
    keystone.put(f"/projects/{elsewhere.project_id}/users/{elsewhere.user_id}/roles/{role}")
    assert teardown(elsewhere) == []
    assert openstack.snapshot() == before


def test_the_ways_to_give_credentials(openstack, tmp_path):
    body = {"application_credential": {"name": "ci"}}
    made = openstack.http["keystone"].post(f"/users/{openstack.user_id}/application_credentials", body)
    application = {f"application_credential_{key}": made["application_credential"][key] for key in ("id", "secret")}
    clouds = tmp_path / "clouds.yaml"
    clouds.write_text(yaml.safe_dump({"clouds": {"devstack": {"auth": openstack.auth}}}))
    openstack.env = {}
    assert "none were found" in refused(openstack, "network", cluster="shop")

    def logins(**options):
        with openstack.recording() as seen:
            assert openstack.module("instance_group_info", cluster="shop", region=None, **options)["unmatched"] == []
        return [request.method for request in seen.requests if request.service == "keystone"]

    assert logins(auth={"auth_url": openstack.auth["auth_url"], **application}) == ["POST"]
    assert logins(auth={**openstack.auth, "auth_url": openstack.proxy.urls["keystone"]}) == ["GET", "POST"]
    openstack.env = {f"OS_{key.upper()}": value for key, value in openstack.auth.items()}
    assert logins() == ["GET", "POST"]
    domainless = {name: value for name, value in openstack.env.items() if "DOMAIN" not in name}
    for default in ({"OS_DEFAULT_DOMAIN_NAME": "Default"}, {"OS_DEFAULT_DOMAIN_ID": "default"}):
        openstack.env = domainless | default
        assert logins() == ["GET", "POST"]
    openstack.env = domainless | {"OS_USER_DOMAIN_NAME": "Default", "OS_PROJECT_ID": openstack.project_id}
    assert logins() == ["GET", "POST"]
    # As AWX injects it, with a stray variable beside it.
    openstack.env = {"OS_CLIENT_CONFIG_FILE": str(clouds), "OS_INTERFACE": "public"}
    assert logins() == logins(cloud="devstack") == ["GET", "POST"]
    assert "nowhere" in refused(openstack, "network", cluster="shop", cloud="nowhere")

    name = openstack.auth["project_name"]
    network = openstack.module("network", check=True, cluster=name, auth=openstack.auth)["network"]
    assert network["name"] == name
