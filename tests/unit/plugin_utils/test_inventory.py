"""The pure function behind the plugin, the running play and the static file."""

import shlex
from datetime import datetime

import pytest
from ansible.parsing.dataloader import DataLoader
from ansible.template import Templar

from ansible_collections.slipway.cloud.plugins.plugin_utils.inventory import build, trusted
from ansible_collections.slipway.cloud.plugins.plugin_utils.ssh.arguments import SshSettings
from ansible_collections.slipway.cloud.plugins.plugin_utils.ssh.booting import booting_servers

API = {"address": "203.0.113.5", "private_address": "10.0.0.5", "port": 8443, "dns_name": "api.example.org"}


def member(name, role="worker", **more):
    blank = dict.fromkeys(("public_ip", "zone", "ssh_user"))
    return {
        **blank,
        "id": f"id-{name}",
        "name": name,
        "role": role,
        "status": "active",
        "private_ip": "10.0.0.9",
        **more,
    }


def cluster(*members, name="shop", api=None):
    groups = [{"name": member["role"], "members": [member]} for member in members]
    return {"cluster": name, "api": API if api is None else api, "instance_groups": groups}


def hosts(*clusters):
    return {host["name"]: host for host in build("openstack", clusters).flattened()}


def evaluated(host, name, **more):
    variables = trusted(host) | more
    return Templar(DataLoader(), variables=variables).template(variables[name])


def test_the_control_plane_takes_the_workload_when_there_are_no_workers():
    jump = member("jump", "bastion", public_ip="203.0.113.9")
    alone = cluster(member("solo", "control_plane"), jump, name="small")
    found = hosts(alone, cluster(member("cp", "control_plane"), member("w")))
    assert [name for name, host in found.items() if "kube_node" in host["groups"]] == ["solo", "w"]
    assert [name for name, host in found.items() if "agent" in host["groups"]] == ["w"]
    assert sorted(found["jump"]["groups"]) == ["bastion", "cluster_small", "group_bastion", "role_bastion"]
    assert found["solo"]["slipway_bastion_address"] == "203.0.113.9"
    assert "ansible_ssh_common_args" not in found["cp"]  # the bastion is another cluster's


def test_both_endpoints_and_the_name_go_in_the_certificate():
    host = hosts(cluster(member("cp", "control_plane")))["cp"]
    assert host["supplementary_addresses_in_ssl_keys"] == ["203.0.113.5", "10.0.0.5", "api.example.org"]
    assert host["extra_server_args"].split() == [
        *("--node-ip=10.0.0.9", "--advertise-address=10.0.0.9", "--https-listen-port=8443"),
        *("--tls-san=203.0.113.5", "--tls-san=10.0.0.5", "--tls-san=api.example.org"),
    ]
    assert (host["slipway_api_endpoint"], host["api_endpoint"]) == ("https://api.example.org:8443", "10.0.0.5")


@pytest.mark.parametrize(("user", "jump"), [("core", "core"), (None, "USER"), ("two words", "USER")])
def test_the_jump_is_through_a_running_bastion_as_a_valid_user(user, jump):
    stopped = member("b1", "bastion", public_ip="203.0.113.1", status="stopped")
    running = member("b2", "bastion", public_ip="203.0.113.2", ssh_user=user)
    shop = cluster(stopped, running, member("w"), member("public", public_ip="203.0.113.3"))
    found = hosts(shop)
    assert build("openstack", [shop]).login_commands["w"] == f"ssh -o ProxyJump={jump}@203.0.113.2 USER@10.0.0.9"
    assert f'-l {jump.replace("USER", "%r")} -W "[%h]:%p" 203.0.113.2' in found["w"]["ansible_ssh_common_args"]
    assert "two words" not in str(found["w"])
    assert (found["public"]["ansible_host"], found["public"]["ip"]) == ("203.0.113.3", "10.0.0.9")
    assert "ansible_ssh_common_args" not in found["public"]


def test_servers_and_clusters_with_the_same_name_stay_apart():
    found = hosts(cluster(member("n", id="1"), name="shop-eu"), cluster(member("n", id="2"), name="shop.eu"))
    assert {name: host["cluster_name"] for name, host in found.items()} == {"n-1": "shop-eu", "n-2": "shop.eu"}
    assert "cluster_shop_eu" in set(found["n-1"]["groups"]) - set(found["n-2"]["groups"])
    later = build("openstack", [cluster(member("n"), name="shop.eu")], taken={"cluster_shop_eu": "shop-eu"})
    assert "cluster_shop_eu" not in later.groups


def test_a_server_without_an_address_is_left_out_with_a_warning():
    built = build("openstack", [cluster(member("failed", private_ip=None), member("w"), api={})])
    assert list(built.hosts) == ["w"]
    assert "id-failed" in built.warnings[0]


def test_the_file_keeps_text_as_text(tmp_path):
    path = tmp_path / "hosts.yml"
    path.write_text(build("openstack", [cluster(member("w", zone="{{ 6 * 7 }}"))]).as_yaml())
    loader = DataLoader()
    loaded = loader.load_from_file(str(path), trusted_as_template=True)
    assert Templar(loader).template(loaded["all"]["hosts"]["w"]["slipway_zone"]) == "{{ 6 * 7 }}"


@pytest.mark.parametrize(
    ("times", "order"),
    [
        (["2026-03-02T10:00:00Z", "2026-03-01T10:00:00Z", "2026-03-01T11:00:00Z"], "bca"),
        (["2026-03-01T10:00:00.5Z", "2026-03-01T10:00:00Z", "2026-03-01T10:30:00+01:00"], "cba"),
        (["2026-03-01T10:00:00Z"] * 3, "abc"),
        ([None, "yesterday", "2026-03-01T10:00:00"], "cab"),
    ],
)
def test_the_control_plane_is_listed_oldest_first(times, order):
    servers = [member(name, "control_plane", created=time) for name, time in zip("abc", times, strict=True)]
    workers = [member("x", created="2026-01-02T00:00:00Z"), member("y", created="2026-01-01T00:00:00Z")]
    built = build("openstack", [cluster(*servers, *workers)])
    assert (list(built.hosts), built.groups["server"].hosts) == ([*order, "x", "y"], list(order))


def interface(name, address):
    return {name.replace("-", "_"): {"device": name, "ipv4": {"address": address}}}


FACTS = {"hostname": "w", "default_ipv4": {"address": "192.0.2.9"}, "tunl0": {"device": "tunl0"}, "interfaces": []}
FACTS |= interface("eth0", "192.0.2.9")


@pytest.mark.parametrize(
    ("facts", "name"),
    [
        pytest.param(FACTS | interface("eth1", "10.0.0.9"), "eth1", id="second interface"),
        pytest.param(interface("net-0", "10.0.0.9"), "net-0", id="only interface"),
        pytest.param(FACTS, "", id="no interface has the address"),
        pytest.param({}, "", id="no facts"),
    ],
)
def test_the_private_interface_is_the_one_that_has_the_private_address(facts, name):
    assert evaluated(hosts(cluster(member("n")))["n"], "slipway_private_interface", ansible_facts=facts) == name


def test_text_from_the_cloud_reaches_neither_a_template_nor_a_shell():
    bastion = member("b", "bastion", public_ip="192.0.2.1; id")
    server = member("cp", "control_plane", id="{{ 6 * 7 }} -o X", image_user="a -o X")
    host = hosts(cluster(bastion, server, api=API | {"dns_name": "{{ 6 * 7 }}"}))["cp"]
    assert "ansible_ssh_common_args" not in host
    assert evaluated(host, "extra_server_args").endswith("--tls-san={{ 6 * 7 }}")
    assert not {"X", "42"} & set(shlex.split(evaluated(host, "ansible_ssh_extra_args")))


@pytest.mark.parametrize(
    ("bastion", "worker", "user"),
    [
        ({"ssh_user": "core", "image_user": "ubuntu"}, {"ssh_user": "debian"}, "core"),
        ({"image_user": "ubuntu"}, {"image_user": "debian"}, "ubuntu"),
        ({"image_user": "ubuntu"}, {"image_user": "ubuntu", "ssh_user": "core"}, "ubuntu"),
        ({"image_user": "ubuntu"}, {"image_user": "ubuntu"}, "%r"),
        ({}, {"ssh_user": "debian"}, "%r"),
    ],
)
def test_the_user_of_the_jump(bastion, worker, user):
    found = hosts(cluster(member("b", "bastion", public_ip="192.0.2.1", **bastion), member("w", **worker)))
    assert f" -l {user} " in found["w"]["ansible_ssh_common_args"]


def test_the_login_command_gives_the_key_to_the_jump():
    shop = cluster(member("b", "bastion", public_ip="192.0.2.1"), member("w"))
    command = build("scaleway", [shop], settings=SshSettings("/my keys/id")).login_commands["w"]
    jump = "ProxyCommand=ssh -i '/my keys/id' -W %h:%p root@192.0.2.1"
    assert shlex.split(command) == ["ssh", "-i", "/my keys/id", "-o", jump, "root@10.0.0.9"]


def test_a_server_that_is_only_planned_is_left_out_without_a_warning():
    built = build("openstack", [cluster(member("new", id=None, private_ip=None), member("w"))])
    assert (list(built.hosts), built.warnings) == (["w"], [])


@pytest.mark.parametrize(
    ("fields", "plan", "is_booting"),
    [
        ({}, [], False),
        ({}, [{"kind": "server", "name": "w"}], True),
        ({}, [{"kind": "port", "name": "w"}, {"kind": "server", "name": "other"}], False),
        ({"created": "2026-03-01T11:55:00Z"}, [], True),
        ({"created": None}, [], True),
        ({"status": "busy"}, [], True),
    ],
)
def test_which_servers_may_still_be_booting(fields, plan, is_booting):
    shop = cluster(member("w", **{"created": "2026-03-01T11:00:00Z", **fields})) | {"plan": plan}
    assert booting_servers(shop, datetime.fromisoformat("2026-03-01T12:00:00Z")) == ({"id-w"} if is_booting else set())
