"""Clusters that kops built, through instance_group_info, cluster_info and the inventory."""

import pytest

from tests.integration.audit_and_inventory import listing
from tests.integration.audit_and_inventory.planting import planter
from tests.support.cloud import only

A = "a.k8s.local"


def ids(groups):
    return {group["name"]: sorted(member["id"] for member in group["members"]) for group in groups}


@pytest.mark.soak_on("openstack")
def test_all_three_readers_see_a_kops_cluster_and_not_its_neighbour(cloud, subtests):
    plant = planter(cloud)
    master = plant.kops_server(A, "control-plane", "ControlPlane")
    balancer = plant.kops_api(A)
    current, behind = plant.kops_server(A, "nodes"), plant.kops_server(A, "nodes", behind=True)
    odd_name = "odd" if cloud.provider == "digitalocean" else "{{ 6 * 7 }}"  # a droplet's name is a host name
    odd = plant.kops_server(A, None, name=odd_name)
    neighbour = plant.kops_server(f"{A}2", "nodes")
    disks = {etcd: plant.kops_etcd(A, etcd, "etcd-1") for etcd in ("events", "main")}
    plant.kops_etcd(f"{A}2", "main", "etcd-1")
    plant.settle()

    with cloud.recording() as seen:
        everything = cloud.module("instance_group_info", cluster=A)
        expected = [{"name": "nodes", "size": cloud.size, "image": cloud.image, "min_size": 3}, {"name": "GPU.nodes"}]
        same = cloud.module("instance_group_info", cluster=A, groups=expected)
        expected = [{"name": "control-plane", "size": cloud.other_size, "image": cloud.other_image}]
        other = cloud.module("instance_group_info", cluster=A, groups=expected)
        account = cloud.module("cluster_info")
        groups, hosts = listing.listed(cloud, listing.source(cloud, cluster=A, compose={"copy": "slipway_name"}))
    with subtests.test("nothing is written"):
        assert seen.writes == []

    with subtests.test("instance_group_info finds the groups"):
        assert ids(everything["instance_groups"]) == {"control-plane": [master], "nodes": sorted([current, behind])}
        assert [group["role"] for group in everything["instance_groups"]] == ["control_plane", "worker"]
        assert ids(everything["unmatched"]) == {"": [odd]}
        assert odd in everything["warnings"][0]

    with subtests.test("instance_group_info finds the outdated members"):
        nodes, absent = same["instance_groups"]
        assert (nodes["target_size"], absent["name"], absent["members"]) == (3, "GPU.nodes", [])
        stale = {} if cloud.provider == "digitalocean" else {behind: ["kops"]}  # there kops leaves no such mark
        assert {one["id"]: one["outdated_fields"] for one in nodes["members"] if not one["up_to_date"]} == stale
        differing = ["size"] if cloud.provider == "scaleway" else ["size", "image"]
        assert other["instance_groups"][0]["members"][0]["outdated_fields"] == differing

    address = only(cloud.balancers(), id=balancer)["address"]
    with subtests.test("cluster_info reports both clusters"):
        assert [(one["name"], one["built_by"], one["alive"]) for one in account["clusters"]] == [
            (A, "kops", True),
            (f"{A}2", "kops", True),
        ]
        assert account["leftovers"] == []
        cluster = account["clusters"][0]
        assert (cluster["api"]["address"], cluster["api"]["status"]) == (address, "active")
        assert cluster["etcd"] == [
            {"name": etcd, "members": [{"name": "etcd-1", "volume_id": disk, "server_id": None}]}
            for etcd, disk in disks.items()
        ]
        by_kops = {one["id"] for one in cluster["resources"] if one["made_by"] == "kops"}
        assert by_kops == {balancer, master, current, behind, odd, *disks.values()}
        assert neighbour in [one["id"] for one in account["clusters"][1]["resources"]]

    with subtests.test("the inventory lists the servers"):
        by_id = {variables["slipway_id"]: host for host, variables in hosts.items()}
        assert by_id.keys() == {master, current, behind, odd}
        assert groups["kube_control_plane"] == [by_id[master]]
        assert sorted(groups["group_nodes"]) == sorted([by_id[current], by_id[behind]])
        assert hosts[by_id[odd]]["slipway_name"] == hosts[by_id[odd]]["copy"] == odd_name
        assert hosts[by_id[master]]["loadbalancer_apiserver"]["address"] == address


def test_names_that_digitalocean_spells_alike_stay_apart(digitalocean):
    plant = planter(digitalocean)
    dotted, dashed = plant.kops_server("a.b.local", "nodes"), plant.kops_server("a-b.local", "nodes")
    plant.kops_etcd("a.b.local", "main", "etcd-1")
    gone = plant.kops_etcd("gone.k8s.local", "main", "etcd-1")
    plant.settle()
    for name, server in (("a.b.local", dotted), ("a-b.local", dashed)):
        assert ids(digitalocean.module("instance_group_info", cluster=name)["instance_groups"]) == {"nodes": [server]}
        assert digitalocean.module("cluster_info", cluster=name)["clusters"][0]["etcd"] == []
    # The disk is one of theirs, so it is no leftover.
    assert [one["cluster"] for one in digitalocean.module("cluster_info")["leftovers"]] == ["gone-k8s-local"]
    (leftover,) = digitalocean.module("cluster_info", cluster="gone.k8s.local")["leftovers"]
    assert [(one["id"], one["removed_by_command"]) for one in leftover["resources"]] == [(gone, False)]
    assert leftover["command"] is None
    assert "kops delete cluster --name=gone.k8s.local" in leftover["notes"][-1]
