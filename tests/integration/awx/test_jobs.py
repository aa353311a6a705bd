"""The shipped templates and workflows, run as AWX runs them."""

import json
from pathlib import Path

import pytest
import yaml

from tests.sandbox import faults
from tests.support import flows
from tests.support.commands import ROOT, Command
from tests.support.flows import gist

JOIN_TOKEN = "hunter2-join-token"


def pasted(file):
    """As a browser sends it."""
    return {"slipway_cluster_file": yaml.safe_dump(file).replace("\n", "\r\n")}


def small(cloud, user_data=f"join: {JOIN_TOKEN}\n", **more):
    groups = [cloud.group("cp", "control_plane", "1"), cloud.group(count="1", user_data=user_data)]
    return cloud.cluster_file(groups=groups, **more)


def test_plan_approval_provision_and_teardown(awx, digitalocean):
    secret = awx.attach_cloud(digitalocean)
    file = small(digitalocean, user_data=f"{{{{ v1.local_hostname }}}} {JOIN_TOKEN}")

    def approve(jobs):
        assert digitalocean.snapshot() == {}
        return any(
            "shop-workers-1" in line for line in jobs["plan"].artifacts["report_provision_plan"]["shop"]["lines"]
        )

    jobs = awx.run_workflow("Slipway plan, approve and provision", pasted(file), approve)
    planned = jobs["plan"].succeeded().artifacts["report_provision_plan"]["shop"]
    report = jobs["provision"].succeeded().artifacts["report_provision"]["shop"]
    assert gist(report["plan"]) == gist(planned["plan"])
    assert jobs["plan"].output.count("\n+ server ") == 2
    assert "\nTo apply this plan, run this playbook again" in jobs["plan"].output
    assert report["api"]["endpoint"] == f"https://{digitalocean.balancer('shop-api')['address']}:6443"
    assert "{{ v1.local_hostname }}" in digitalocean.simulator.user_data(digitalocean.server("shop-workers-1")["id"])

    removal = awx.launch("Slipway teardown", {**pasted(file), "slipway_confirm": "shop\r\n"}).succeeded()
    assert digitalocean.snapshot() == {}
    assert ("delete", "server", "shop-cp-1") in gist(removal.artifacts["report_teardown"]["shop"]["plan"])
    shown = json.dumps([vars(job) for job in (*jobs.values(), removal)])
    assert secret not in shown
    assert JOIN_TOKEN not in shown


def test_a_throwaway_copy_goes_and_its_original_stays(awx, scaleway):
    awx.attach_cloud(scaleway)
    api = {"dns_name": f"api.{scaleway.provide_dns_zone()}", "dns_zone": scaleway.dns_zone}
    original = scaleway.cluster_file(workers=0, kubernetes_name="shop", keep="floating_ips", api=api, protected=True)
    flows.provision(scaleway, original)
    before = scaleway.snapshot()

    def approve(_jobs):
        assert [server["name"] for server in scaleway.servers()] == ["shop-cp-1", "throwaway-41-cp-1"]
        return True

    jobs = awx.run_workflow("Slipway throw-away cluster", pasted(original), approve)
    assert [node for node, job in jobs.items() if job.succeeded()] == ["provision", "teardown"]
    assert jobs.status == "successful"
    assert scaleway.snapshot() == before


@pytest.mark.soak
def test_a_throwaway_cluster_that_fails_half_way_goes_too(awx, make_cloud):
    cloud = make_cloud("digitalocean")
    refusal = faults.reply(422, {"id": "unprocessable_entity", "message": "No droplets today"})
    cloud.proxy.add(refusal, method="POST", path="/droplets$")
    awx.attach_cloud(cloud)
    jobs = awx.run_workflow("Slipway throw-away cluster", pasted(small(cloud)), approve=None)
    assert (jobs["provision"].status, jobs.status) == ("failed", "failed")
    assert jobs["teardown_after_failure"].succeeded().artifacts["report_teardown"]["throwaway-41"]["plan"]
    assert cloud.snapshot() == {}


def test_a_roll_is_planned_with_the_kubeconfig_credential(awx, digitalocean, kube):
    awx.attach_cloud(digitalocean)
    awx.attach("Slipway kubeconfig", kubeconfig=Path(kube.kubeconfig).read_text())
    flows.provision(digitalocean, small(digitalocean))
    for server in digitalocean.servers():
        spec = {"providerID": f"digitalocean://{server['id']}"}
        kube.core.create_node({"metadata": {"name": server["name"]}, "spec": spec})
    answers = {**pasted(small(digitalocean, user_data="newer")), "slipway_roll_groups": "workers, "}
    job = awx.launch("Slipway roll", answers, check=True).succeeded()
    plan = gist(job.artifacts["report_roll_plan"]["shop"]["plan"])
    assert {("delete", "server", "shop-workers-1"), ("delete", "node", "shop-workers-1")} <= set(plan)


@pytest.mark.plain_ansible
def test_an_audit_publishes_the_accounts_clusters(awx, digitalocean):
    awx.attach_cloud(digitalocean)
    flows.provision(digitalocean, small(digitalocean))
    job = awx.launch("Slipway audit", {"slipway_provider": "digitalocean", "slipway_region": "fra1"}).succeeded()
    assert [cluster["name"] for cluster in job.artifacts["report_audit"]["account"]["clusters"]] == ["shop"]


def test_the_inventory_source_lists_the_servers(awx, scaleway, tmp_path):
    awx.attach_cloud(scaleway)
    flows.provision(scaleway, small(scaleway))
    source, listing = awx.find("inventory_source", "Our Scaleway fr-par"), tmp_path / "listing.json"
    command = ("ansible-inventory", "-i", ROOT / source["source_path"], "--list", "--output", listing)
    Command(command, awx.environment | source["source_vars"], tmp_path).wait().succeeded()
    assert json.loads(listing.read_text())["cluster_shop"]["hosts"] == ["shop-cp-1", "shop-workers-1"]
    assert "__ansible_unsafe" not in listing.read_text()


def test_awxs_own_openstack_credential_is_enough(awx, openstack):
    secret = awx.attach_cloud(openstack)
    job = awx.launch("Slipway plan", pasted(small(openstack, region=None))).succeeded()
    assert ("create", "server", "shop-cp-1") in gist(job.artifacts["report_provision_plan"]["shop"]["plan"])
    assert secret not in job.output


@pytest.mark.soak
def test_an_application_credential_is_enough_too(awx, openstack):
    body = {"application_credential": {"name": "awx"}}
    made = openstack.http["keystone"].post(f"/users/{openstack.user_id}/application_credentials", body)
    inputs = {f"credential_{key}": made["application_credential"][key] for key in ("id", "secret")}
    awx.attach("Slipway OpenStack", auth_url=openstack.auth["auth_url"], **inputs)
    job = awx.launch("Slipway plan", pasted(small(openstack, region=None))).succeeded()
    assert ("create", "server", "shop-cp-1") in gist(job.artifacts["report_provision_plan"]["shop"]["plan"])
    assert inputs["credential_secret"] not in job.output


def test_a_private_certificate_authority_is_stored_with_the_credential(awx):
    awx.attach("Slipway OpenStack", auth_url="a", credential_id="b", credential_secret="c", ca_cert="-----BEGIN")
    assert Path(awx.environment["OS_CACERT"]).read_text() == "-----BEGIN"


def test_quoted_numbers_in_extra_variables_stay_text(awx, digitalocean):
    awx.attach_cloud(digitalocean)
    file = digitalocean.cluster_file("007", groups=[digitalocean.group("cp", "control_plane", tags=["0443"])])
    job = awx.launch("Slipway plan", file).succeeded()
    assert job.artifacts["report_provision_plan"]["007"]["cluster"] == "007"
    assert "YAML reads" not in job.output
