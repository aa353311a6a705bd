"""slipway_load_balancers through ansible-playbook, which prints much more than a module returns."""

import json

import pytest

from tests.support import tls


@pytest.mark.parametrize("process", ["", pytest.param("separate", marks=pytest.mark.soak)])
def test_the_playbooks_show_the_address_and_never_the_key(digitalocean, process):
    cloud, issued = digitalocean, tls.issue("www.example.org")
    entry = {"name": "shop_web", "targets": {"role": "worker"}, "listeners": [issued.listener(target_port=30080)]}
    file = cloud.cluster_file(load_balancers=[{**entry, "dns_name": "www.example.org"}], roll_without_drain=True)
    cloud.env["SLIPWAY_SEPARATE_PROCESS"] = process
    run = cloud.playbook("provision", file, args=["-vvv", "--diff"]).succeeded()
    address = cloud.balancer("shop-web")["address"]
    assert f"Load balancer shop_web: www.example.org ({address}), port 443" in run.output
    assert f"www.example.org.  A  {address}" in run.output
    report = run.stats["report_provision"]["shop"]
    assert [balancer["address"] for balancer in report["load_balancers"]] == [address]
    assert report["api"]["address"] == cloud.balancer("shop-api")["address"]
    assert not issued.is_leaked_in(run.output + json.dumps([run.stats, run.tasks]))

    renewed = tls.issue("www.example.org")
    (cloud.folder / "www.pem").write_text(renewed.certificate + renewed.key)
    file["slipway_load_balancers"][0]["listeners"] = [{"port": 443, "target_port": 30080, "certificate": "www.pem"}]
    before = cloud.snapshot()["certificate"].keys()
    run = cloud.playbook("roll", file, args=["-vvv"]).succeeded()
    assert cloud.snapshot()["certificate"].keys().isdisjoint(before)
    assert not renewed.is_leaked_in(run.output + json.dumps([run.stats, run.tasks]))


@pytest.mark.soak
def test_a_second_use_of_the_role_does_not_report_the_changes_of_the_first(digitalocean):
    entry = {"name": "ingress", "targets": {"role": "control_plane"}, "listeners": [{"port": 80}]}
    use = {"ansible.builtin.include_role": {"name": "slipway.cloud.provision", "public": True}}
    tasks = [use, use, {"ansible.builtin.assert": {"that": "provision_result.plan == []"}}]
    playbook = digitalocean.folder / "twice.yml"
    playbook.write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))
    digitalocean.playbook(playbook, digitalocean.cluster_file(workers=0, load_balancers=[entry])).succeeded()
