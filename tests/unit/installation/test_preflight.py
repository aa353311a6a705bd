"""A file with which Kubernetes could not be installed is refused by the plan, and a good one lists the installation."""

from dataclasses import replace

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.model.resources import (
    BalancerDriver,
    Image,
    NatGateway,
    Network,
    Quota,
    Router,
    Server,
    Size,
    Subnet,
)
from ansible_collections.slipway.cloud.plugins.module_utils.options.modules.cleanup import TeardownOptions
from ansible_collections.slipway.cloud.plugins.module_utils.provision.plan import plan_provision
from ansible_collections.slipway.cloud.plugins.module_utils.teardown.plan import plan_teardown
from tests.support.cloud import ADMIN_RANGE, PUBLIC_KEY
from tests.unit.in_memory_cloud import CLOUDS, InMemoryCloud, cluster_file

SSH = {"public_key": PUBLIC_KEY, "user": "ubuntu", "allowed_cidrs": [ADMIN_RANGE]}
VPN = {**SSH, "allowed_cidrs": ["192.168.0.0/24"]}
INSIDE = {"binaries": "http://10.9.0.2", "images": "registry.corp.internal", "charts": "http://charts"}
CATALOGUE = [
    Size(name="1x2", id="1x2", cores=1, ram_mb=2048),
    Size(name="2x1", id="2x1", cores=2, ram_mb=1024),
    Size(name="tiny", id="tiny", cores=1, ram_mb=512),
    Size(name="least", id="least", cores=2, ram_mb=1700),
]


def group(name="cp", role="control_plane", **more):
    return {"name": name, "role": role, "size": "small", "image": "ubuntu", "public_ip": True, **more}


PRIVATE = [group(public_ip=False)]
CLOSED = {"groups": PRIVATE, "ssh": VPN, "network": {"existing": "lan"}}


def file_for(provider, kubernetes=(), **keys):
    kubernetes = {"version": "1.34.3", **dict(kubernetes)}
    return cluster_file(**{"provider": provider, "ssh": SSH, "groups": [group()], "kubernetes": kubernetes, **keys})


def account(provider, *resources):
    lan = [Network(name="lan", id="lan", cidr="" if provider == "openstack" else "10.9.0.0/24")]
    lan += [Subnet(name="lan", id="lan-1", network_id="lan", cidr="10.9.0.0/24")] if provider == "openstack" else []
    return InMemoryCloud(provider, *CATALOGUE, *lan, *resources)


def errors(cloud, file):
    return [str(error) for error in cloud.ask(plan_provision, file).errors]


def mask(size):
    return {"controllerManager": {"extraArgs": [{"name": "node-cidr-mask-size", "value": size}]}}


ACCEPTED = {
    "bastion": ("openstack", {"groups": [*PRIVATE, group("door", "bastion", size="tiny")]}),
    "gateway-and-bastion": ("digitalocean", {"groups": [*PRIVATE, group("door", "bastion")]}),
    "bastion-of-the-gateway": ("scaleway", {"groups": PRIVATE}),
    "gateway-in-place-of-the-bastion": ("scaleway", {"groups": [*PRIVATE, group("door", "bastion")]}),
    "gateway-and-vpn": ("scaleway", {"groups": PRIVATE, "ssh": VPN}),
    "vpn": ("openstack", {"groups": PRIVATE, "ssh": VPN}),
    "private-external-network": ("openstack", {"ssh": VPN}),
    "key-in-user-data": (
        "scaleway",
        {"ssh": {**SSH, "public_key": None}, "groups": [group(user_data="#cloud-config\nssh_import_id: [a]\n")]},
    ),
    "rule-opens-ssh": (
        "scaleway",
        {"ssh": {**SSH, "allowed_cidrs": []}, "groups": [group(rules=[{"ports": 22, "cidrs": ADMIN_RANGE}])]},
    ),
    "default-user": ("digitalocean", {"ssh": {**SSH, "user": None}}),
    "least-sizes": ("digitalocean", {"groups": [group(size="least"), group("w", "worker", size="2x1")]}),
    "empty-group": ("digitalocean", {"groups": [group(), group("w", "worker", size="tiny", count=0)]}),
    "closed-network": ("openstack", {**CLOSED, "kubernetes": {"mirror": INSIDE}, "api": {"public": False}}),
    "own-range": ("scaleway", {"kubernetes": {"pod_cidr": "172.20.0.0/16"}, "network": {"cidr": "10.6.0.0/22"}}),
    "small-shares": (
        "scaleway",
        {"kubernetes": {"pod_cidr": "10.244.0.0/24", "kubeadm": mask("26")}, "groups": [group(count=3)]},
    ),
}
REFUSED = {
    "no-key": ("scaleway", {"ssh": {**SSH, "public_key": None}}, "slipway_ssh.public_key: it is missing"),
    "user-data-without-key": (
        "scaleway",
        {"ssh": {**SSH, "public_key": None}, "groups": [group(user_data="#cloud-config\npackages: [vim]\n")]},
        "slipway_ssh.public_key: it is missing",
    ),
    "no-user": ("openstack", {"ssh": {**SSH, "user": None}}, "Group 'cp': the cloud does not say which user"),
    "no-range": ("digitalocean", {"ssh": {**SSH, "allowed_cidrs": []}}, "it allows no IPv4 address"),
    "no-usable-range": ("digitalocean", {"ssh": {**SSH, "allowed_cidrs": "0.0.0.0, ::/0"}}, "allows no IPv4 address"),
    "private-range-only": ("digitalocean", {"ssh": VPN}, "it has only private ranges"),
    "no-bastion": ("openstack", {"groups": PRIVATE}, "the cluster has no bastion"),
    "empty-bastion": ("openstack", {"groups": [*PRIVATE, group("door", "bastion", count=0)]}, "has no bastion"),
    "everyone-is-no-vpn": (
        "openstack",
        {"groups": PRIVATE, "ssh": {**SSH, "allowed_cidrs": "0.0.0.0/0"}},
        "the cluster has no bastion",
    ),
    "no-router": ("openstack", {**CLOSED, "api": {"public": False}}, "cannot download from the internet"),
    "no-gateway": ("scaleway", CLOSED, "cannot download from the internet"),
    "mirror-outside": (
        "scaleway",
        {**CLOSED, "kubernetes": {"mirror": {**INSIDE, "charts": "https://example.org"}}},
        "cannot download from the mirror example.org.",
    ),
    "api-outside": ("digitalocean", {**CLOSED, "kubernetes": {"mirror": INSIDE}}, "they cannot reach the API"),
    "api-port": ("scaleway", {"api": {"port": 2379}}, "etcd already uses port 2379"),
    "pods-on-servers": ("openstack", {"kubernetes": {"pod_cidr": "10.6.0.0/16"}}, "the servers' range 10.6.0.0/20"),
    "servers-on-services": ("digitalocean", {"network": {"cidr": "10.96.4.0/24"}}, "service_cidr: 10.96.0.0/16"),
    "range-not-chosen": ("digitalocean", {"kubernetes": {"service_cidr": "10.96.0.0/12"}}, "may overlap the range"),
    "few-pod-ranges": (
        "scaleway",
        {"kubernetes": {"pod_cidr": "10.244.0.0/23"}, "groups": [group(count=3)]},
        "too small for 3 nodes. Choose a /22",
    ),
    "too-many-pod-ranges": ("scaleway", {"kubernetes": {"pod_cidr": "10.128.0.0/9", "kubeadm": mask(28)}}, "a /12"),
    "one-cpu": ("scaleway", {"groups": [group(size="1x2")]}, "size 1x2 has 1 CPU and 2048 MB of memory, but kubeadm"),
    "little-memory": ("scaleway", {"groups": [group(size="2x1")]}, "kubeadm needs 2 CPUs and 1700 MB"),
    "tiny-worker": ("scaleway", {"groups": [group(), group("w", "worker", size="tiny")]}, "Group 'w': size tiny"),
}


@pytest.mark.parametrize(("provider", "keys"), ACCEPTED.values(), ids=ACCEPTED)
def test_accepted(provider, keys):
    assert errors(account(provider), file_for(provider, **keys)) == []


@pytest.mark.parametrize(("provider", "keys", "expected"), REFUSED.values(), ids=REFUSED)
def test_refused_but_only_with_slipway_kubernetes(provider, keys, expected):
    cloud, file = account(provider), file_for(provider, **keys)
    [error] = errors(cloud, file)
    assert expected in error
    assert errors(cloud, replace(file, kubernetes=None)) == []


@pytest.mark.parametrize(
    ("user_data", "translates", "expected"),
    [
        ("#!/bin/sh", True, None),
        (None, True, "add the route in user_data"),
        ("#!/bin/sh", False, "no gateway with NAT"),
    ],
)
def test_user_data_may_add_the_route_to_a_gateway(user_data, translates, expected):
    cloud = account("scaleway", NatGateway(name="nat", id="nat", network_id="lan", translates=translates))
    found = errors(cloud, file_for("scaleway", **CLOSED | {"groups": [group(public_ip=False, user_data=user_data)]}))
    assert bool(found) == bool(expected)
    assert all(expected in error for error in found)


def test_a_router_without_snat_is_no_way_out():
    cloud = account("openstack", Router(name="shared", id="shared", external_id="public", translates=False))
    [error] = errors(cloud, file_for("openstack", groups=PRIVATE, ssh=VPN, network={"router": "shared"}))
    assert "no gateway with NAT" in error


@pytest.mark.parametrize(
    ("expected", "names"),
    [
        ("", ["Ubuntu 24.04 aarch64", "ubuntu_jammy", "debian-12-x64", "golden-archive", "ubuntu-24.04-20.04.2026"]),
        ("neither Debian nor Ubuntu", ["rockylinux-9-x64", "Fedora CoreOS", "almalinux_9", "Arch Linux", "cirros-0.6"]),
        ("too old", ["ubuntu-20-04-x64", "ubuntu_focal", "Debian 11", "debian_bullseye"]),
    ],
)
def test_an_image_is_judged_by_its_name_also_if_the_file_has_its_id(expected, names):
    for name in names:
        cloud = account("scaleway", Image(name=name, id="an-id"))
        found = errors(cloud, file_for("scaleway", groups=[group(image="an-id")]))
        assert [expected in error for error in found] == ([True] if expected else []), name


@pytest.mark.parametrize(
    ("offered", "driver", "expected"),
    [
        (["amphora", "ovn"], None, ""),
        (["amphora", "noop_driver"], "noop_driver", "carry no traffic"),
        (["noop_driver"], None, "carry no traffic"),
        (["amphora", "ovn"], "ovn", ""),
        (["ovn"], None, ""),
        (["amphora", "amphorav2"], None, ""),
    ],
)
def test_drivers(offered, driver, expected):
    cloud = account("openstack", *(BalancerDriver(name=name, id=name) for name in offered))
    found = errors(cloud, file_for("openstack", api={"driver": driver}))
    assert [expected in error for error in found] == ([True] if expected else [])


def test_the_record_counts_against_the_quota():
    cloud, file = account("openstack", Quota(name="firewall", limit=2, used=0)), file_for("openstack")
    assert errors(cloud, replace(file, kubernetes=None)) == []
    assert "the plan needs 3 more" in errors(cloud, file)[0]


def installed(provider, **keys):
    cloud = account(provider)
    cloud.apply(cloud.ask(plan_provision, file_for(provider, **keys)))
    return cloud


@pytest.mark.parametrize("provider", CLOUDS)
def test_the_plan_lists_the_installation_and_later_only_the_new_servers(provider):
    etcd = [{"name": "etcd", "size_gb": 10, "mount": "/var/lib/etcd"}]
    groups = [group("a", "worker"), group(count=3, volumes=etcd), group("door", "bastion")]
    kubernetes = {"cloud_controller": {"csi": False}, "addons": [{"name": "web", "manifest": "secret: 1"}]}
    cloud, file = account(provider), file_for(provider, kubernetes, groups=groups)
    plan = cloud.ask(plan_provision, file)
    assert [line.strip() for line in plan.installation] == [
        "Install Kubernetes 1.34.3:",
        "Mount the volume etcd at /var/lib/etcd on shop-cp-1, shop-cp-2, shop-cp-3, and format it if it is blank.",
        "Start the cluster on shop-cp-1.",
        "Join shop-cp-2, shop-cp-3 to the control plane.",
        "Join shop-a-1 to the cluster.",
        "Install the pod network flannel, with the range 10.244.0.0/16.",
        "Install the cloud's controller, and store the credentials of cloud_controller in the cluster.",
        "Install the addon web.",
        "Write the kubeconfig to shop.kubeconfig.",
    ]
    cloud.apply(plan)
    cloud.apply(cloud.ask(plan_provision, file))  # this cloud attaches no volume when it creates a server
    groups[0] |= {"labels": {"pool": "a"}, "taints": "a:NoSchedule"}
    etcd[0]["mount"] = "/srv/etcd"
    again = cloud.ask(plan_provision, file_for(provider, groups=groups))
    assert (again.changes, again.installation, [text for text in again.warnings if "date" in text]) == ([], [], [])
    groups[0]["count"] = 2
    grown = cloud.ask(plan_provision, file_for(provider, groups=groups))
    assert grown.installation == [
        "Install the version of Kubernetes that the cluster runs:",
        "  Join shop-a-2 to the cluster.",
    ]


def test_existing_servers_without_a_record_are_not_promised_to_start_a_cluster():
    cloud, file = account("scaleway"), file_for("scaleway")
    cloud.apply(cloud.ask(plan_provision, replace(file, kubernetes=None)))
    assert "Read the existing servers over SSH" in cloud.ask(plan_provision, file).installation[1]


@pytest.mark.parametrize(("lost", "is_refused"), [(2, False), (3, True)])
def test_a_recorded_cluster_gets_no_control_plane_of_only_blank_servers(lost, is_refused):
    groups = [group(count=3), group("w", "worker")]
    cloud = installed("scaleway", groups=groups)
    for server in cloud.all(Server)[:lost]:
        cloud.resources.remove(server)
    cloud.resources = [
        item for item in cloud.resources if getattr(item, "kind", "") != "floating_ip" or item.for_balancer
    ]
    found = errors(cloud, file_for("scaleway", groups=groups))
    assert ["a second, empty cluster" in error for error in found] == [True] * is_refused


@pytest.mark.parametrize("provider", CLOUDS)
@pytest.mark.parametrize("load_balancer", [True, False])
def test_the_api_port_of_an_installed_cluster_cannot_change(provider, load_balancer):
    cloud = installed(provider, api={"load_balancer": load_balancer})
    assert errors(cloud, file_for(provider, api={"load_balancer": load_balancer})) == []
    file = file_for(provider, api={"load_balancer": load_balancer, "port": 443})
    [error] = errors(cloud, file)
    assert error.startswith("slipway_api.port: it is 443")
    assert error.endswith("Set it back to 6443.")


def test_a_recorded_control_plane_is_not_swapped_for_a_new_group():
    file = file_for("scaleway", groups=[group("masters")], prune=True, shrink_control_plane=True)
    assert any("a second, empty cluster" in error for error in errors(installed("scaleway"), file))


@pytest.mark.parametrize("provider", CLOUDS)
def test_a_teardown_deletes_the_record_only_after_the_servers(provider):
    plan = installed(provider).ask(plan_teardown, TeardownOptions("shop"))
    [record] = [change for change in plan.changes if change.resource.name == "shop-kubernetes"]
    assert [change.resource.name for change in record.needs] == ["shop-cp-1"]


def test_keys_that_only_the_installation_uses_get_a_warning_without_it():
    file = file_for("scaleway", groups=[group(labels={"a": "b"}, taints="a:NoSchedule")])
    warning = "Group cp: this run ignores labels and taints, because the file has no slipway_kubernetes."
    assert warning in account("scaleway").ask(plan_provision, replace(file, kubernetes=None)).warnings
    assert warning not in account("scaleway").ask(plan_provision, file).warnings


def test_a_gateway_whose_bastion_admits_nobody_is_refused():
    file = file_for("scaleway", groups=PRIVATE, ssh={**SSH, "allowed_cidrs": ["2001:db8::/32"]})
    (error,) = errors(account("scaleway"), file)
    assert "it allows no IPv4 address" in error
