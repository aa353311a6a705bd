"""cluster_plan refuses a file that cannot work before any write, and lists the installation without its secrets."""

import json

import pytest

from tests.support import flows

SECRET = "do-not-show-this"
TOO_SMALL = {"openstack": "m1.small", "digitalocean": "s-1vcpu-1gb", "scaleway": "PLAY2-PICO"}


def installing(cloud, kubernetes=(), **keys):
    workers = cloud.group(public_ip=True, labels={"pool": 1}, taints="gpu:NoSchedule")
    groups = [cloud.group("cp", "control_plane", size=cloud.other_size, public_ip=True), workers]
    kubernetes = {"version": "v1.34.3", "kubeconfig_file": str(cloud.folder / "config"), **dict(kubernetes)}
    file = cloud.cluster_file(**{"groups": groups, "kubernetes": kubernetes, **keys})
    file["slipway_ssh"]["user"] = "admin"
    return file


@pytest.mark.soak_on("openstack")
def test_all_problems_are_reported_together(cloud):
    (cloud.folder / "config").write_text("notes")
    kubernetes = {"version": "1.29.0", "cloud_controller": True, "addons": [{"name": "web", "chart": "/no/chart"}]}
    file = installing(cloud, kubernetes, network={"cidr": "10.96.0.0/24"})
    file["slipway_groups"][0]["size"] = TOO_SMALL[cloud.provider]
    file["slipway_ssh"] = {"private_key_file": "/no/key", "user": "admin"}
    lines = flows.refused(cloud, "cluster_plan", cluster_file=file).splitlines()[1:]
    subjects = {line.removeprefix("- ").partition(": ")[0].partition(".credentials")[0] for line in lines}
    assert subjects == {
        *(f"slipway_kubernetes.{key}" for key in ("version", "kubeconfig_file", "cloud_controller", "service_cidr")),
        "slipway_kubernetes.addons[web].chart",
        *(f"slipway_ssh.{key}" for key in ("private_key_file", "public_key", "allowed_cidrs")),
        "Group 'cp'",
    }
    assert "failed" not in cloud.module("cluster_info", cluster_file=file)
    assert flows.plan(cloud, file, "teardown")["plan"] == []


def test_an_empty_section_is_refused_and_an_empty_range_gets_a_warning(digitalocean):
    cloud = digitalocean
    for empty in (None, "", {}):
        file = {**cloud.cluster_file(), "slipway_kubernetes": empty}
        assert flows.refused(cloud, "cluster_plan", cluster_file=file).startswith("slipway_kubernetes")
    message = flows.refused(cloud, "cluster_plan", cluster_file=installing(cloud, {"cloud_controller": None}))
    assert message.startswith("slipway_kubernetes.cloud_controller: it is empty")
    warnings = flows.plan(cloud, installing(cloud, {"pod_cidr": "", "cloud_controller": False}))["warnings"]
    assert any(text.startswith("slipway_kubernetes.pod_cidr is empty") for text in warnings)


def test_check_mode_lists_the_installation_on_an_empty_account_and_shows_no_secret(digitalocean):
    cloud, hidden = digitalocean, {"anything": SECRET}
    manifest = json.dumps({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "stringData": hidden})
    chart = {"name": "web", "chart": "oci://example.org/web", "values": hidden}
    kubernetes = dict.fromkeys(("kubelet", "kube_proxy", "containerd", "pod_network_values"), hidden)
    kubernetes |= {"kubeadm": {"apiServer": {"extraEnvs": [{"name": "PASSWORD", "value": SECRET}]}}}
    kubernetes |= {"addons": [chart, {"name": "login", "manifest": manifest}]}
    kubernetes |= {"cloud_controller": {"credentials": {"api_token": SECRET}}}
    saved = cloud.folder / "plan.json"
    with cloud.recording() as seen:
        file = installing(cloud, kubernetes, save_plan=str(saved))
        run = cloud.playbook("provision", file, check=True, args=["--diff", "-vvv"]).succeeded()
    assert (seen.writes, (cloud.folder / "config").exists()) == ([], False)
    assert "  Start the cluster on shop-cp-1." in json.loads(saved.read_text())["lines"]
    assert "Install the addon login." in run.output
    assert SECRET not in f"{run.output} {run.tasks} {run.stats} {saved.read_text()}"


@pytest.mark.soak_on("openstack")
def test_a_recorded_cluster_without_a_control_plane_gets_no_blank_server(cloud):
    file = installing(cloud)
    assert flows.plan(cloud, file)["kubernetes"]["recorded"] is False
    flows.provision(cloud, file)
    file["slipway_groups"][1] |= {"labels": {"pool": 2}, "taints": []}
    again = flows.plan(cloud, file)
    assert (again["kubernetes"]["recorded"], again["plan"]) == (True, [])
    assert again["lines"][0].endswith("nothing to change in the cloud.")
    cloud.delete_server("shop-cp-1")
    assert "a second, empty cluster" in flows.refused(cloud, "cluster_plan", cluster_file=file)
