"""instance_group_info on our own clusters."""

import socket
from pathlib import Path

import pytest

from tests.support import flows
from tests.support.cloud import only

OTHER_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIPN83GGmgYeP3aeCuzgwmgEsAlYC4qb85Avmm1AaUuZt"
PROVIDER_IDS = {"digitalocean": "digitalocean://{id}", "scaleway": "scaleway://instance/{zone}/{id}"}


@pytest.fixture(params=PROVIDER_IDS)
def simulated(request, make_cloud):
    return make_cloud(request.param)


def register(kube, name, ready=True, address=None, **spec):
    status = {"conditions": [{"type": "Ready", "status": str(ready)}], "nodeInfo": {"kubeletVersion": "v1.31.2"}}
    status["addresses"] = [{"type": "InternalIP", "address": address}] if address else []
    kube._request("POST", "/api/v1/nodes", json={"metadata": {"name": name}, "spec": spec, "status": status})


def test_each_difference_is_named_and_what_is_left_out_is_not_compared(simulated):
    cloud = simulated
    made = cloud.group(user_data="name: __SLIPWAY_MEMBER_NAME__", volumes=[{"name": "data", "size_gb": 5}])
    flows.provision(cloud, cloud.cluster_file(groups=[cloud.group("cp", "control_plane"), made]))

    def outdated(key=None, **group):
        found = cloud.module(
            "instance_group_info", cluster="shop", groups=[{"name": "workers", **group}], ssh_public_key=key
        )
        assert [one["name"] for one in found["unmatched"]] == ["cp"]
        (member,) = found["instance_groups"][0]["members"]
        assert member["up_to_date"] == (not member["outdated_fields"])
        return member["outdated_fields"]

    assert outdated() == outdated(cloud.public_key, **made) == []
    assert outdated(OTHER_KEY) == ["ssh_public_key"]
    changes = {"size": cloud.other_size, "image": cloud.other_image, "user_data": "other", "volumes": []}
    for field, value in changes.items():
        assert outdated(**{**made, field: value}) == [field]


def test_members_are_joined_to_their_nodes(simulated, kube):
    cloud = simulated
    groups = [cloud.group("cp", "control_plane"), cloud.group(count=3), cloud.group("jump", "bastion")]
    flows.provision(cloud, cloud.cluster_file(groups=groups))
    register(kube, "by-id", providerID=PROVIDER_IDS[cloud.provider].format(**cloud.server("shop-cp-1")))
    register(kube, "by-address", ready=False, address=cloud.server("shop-workers-1")["private_ip"])
    register(kube, "shop-workers-2", unschedulable=True)
    register(kube, "stray", address="192.0.2.9")

    with cloud.recording() as seen:
        found = cloud.adhoc("instance_group_info", cluster="shop", kubeconfig=kube.kubeconfig).succeeded().result
    assert seen.writes == []
    nodes = {member["name"]: member["node"] for group in found["instance_groups"] for member in group["members"]}
    assert {name: node and (node["name"], node["ready"], node["schedulable"]) for name, node in nodes.items()} == {
        "shop-cp-1": ("by-id", True, True),
        "shop-jump-1": None,
        "shop-workers-1": ("by-address", False, True),
        "shop-workers-2": ("shop-workers-2", True, False),
        "shop-workers-3": None,
    }
    assert nodes["shop-cp-1"]["version"] == "v1.31.2"
    assert [one["name"] for one in found["members_without_node"]] == ["shop-workers-3"]
    assert [one["name"] for one in found["nodes_without_member"]] == ["stray"]

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        unreachable = (
            Path(kube.kubeconfig).read_text().replace(kube.url, f"https://127.0.0.1:{closed.getsockname()[1]}")
        )
        found = cloud.module("instance_group_info", cluster="shop", kubeconfig=unreachable)
    assert "Nodes are left out" in found["warnings"][0]
    assert (found["members_without_node"], found["nodes_without_member"]) == (None, None)
    assert len(only(found["instance_groups"], name="workers")["members"]) == 3
    assert kube.token not in str(found)
