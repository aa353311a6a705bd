"""What the two workflows promise: only the approved changes, and a throw-away cluster whose failure shows."""

import json

import pytest
from ansible.errors import AnsibleLookupError
from ansible.parsing.dataloader import DataLoader
from ansible.template import Templar, trust_as_template

from ansible_collections.slipway.cloud.plugins.filter.artifact import artifact
from tests.integration.awx.controller import sliced
from tests.integration.awx.test_jobs import pasted
from tests.support import flows
from tests.support.lookups import cluster_file

APPROVAL = "Slipway plan, approve and provision"
THROWAWAY = "Slipway throw-away cluster"
APPROVED = {"slipway_approved_artifact": "report_provision_plan"}


def test_servers_that_appear_during_the_approval_are_not_deleted(awx, digitalocean):
    awx.attach_cloud(digitalocean)

    def approve(_jobs):
        flows.provision(digitalocean, digitalocean.cluster_file(workers=3))
        before.update(digitalocean.snapshot())
        return True

    before = {}
    jobs = awx.run_workflow(APPROVAL, pasted(digitalocean.cluster_file(workers=1)), approve)
    assert (jobs["plan"].status, jobs.status) == ("successful", "failed")
    output = " ".join(jobs["provision"].output.split())
    assert "shop-workers-3" in output
    assert "which the approved plan does not list" in output
    assert digitalocean.snapshot() == before


def test_a_deletion_that_the_artifact_lists_goes_ahead(digitalocean):
    flows.provision(digitalocean, digitalocean.cluster_file(workers=2))
    file = digitalocean.cluster_file(workers=1)
    published = artifact(flows.plan(digitalocean, file), "provision", "localhost")
    flows.provision(digitalocean, cluster_file({**pasted(file), **published, **APPROVED}))
    assert digitalocean.server_names() == ["shop-cp-1", "shop-workers-1"]


def test_the_paths_of_a_saved_plan_are_made_absolute(tmp_path, monkeypatch):
    (tmp_path / "fleets").mkdir()
    (tmp_path / "fleets" / "approved.json").write_text("{}")
    monkeypatch.chdir(tmp_path)
    paths = {"slipway_save_plan": "plans/shop.json", "slipway_approved_plan": "approved.json"}
    assert cluster_file({**paths, "inventory_dir": str(tmp_path / "fleets")}) == {
        "slipway_save_plan": str(tmp_path / "plans" / "shop.json"),
        "slipway_approved_plan": str(tmp_path / "fleets" / "approved.json"),
    }


@pytest.mark.soak
def test_each_host_of_a_fleet_is_held_to_its_own_approved_plan(awx, digitalocean):
    awx.attach_cloud(digitalocean)
    for name in ("shop", "blog"):
        flows.provision(digitalocean, digitalocean.cluster_file(name, workers=2))
    fleet = {"a": digitalocean.cluster_file("shop", workers=1), "b": digitalocean.cluster_file("blog", workers=2)}

    def approve(_jobs):
        fleet.update(b=digitalocean.cluster_file("blog", workers=1), c=digitalocean.cluster_file("new"))
        return True

    jobs = awx.run_workflow(APPROVAL, {}, approve, inventory=lambda: sliced(fleet, 1, 1))
    assert jobs.status == "failed"
    assert digitalocean.server_names() == [
        "blog-cp-1",
        "blog-workers-1",
        "blog-workers-2",
        "shop-cp-1",
        "shop-workers-1",
    ]
    assert "has no plan for 'c'" in " ".join(jobs["provision"].output.split())


def test_the_saved_plan_travels_unchanged_and_is_never_a_template():
    saved = {"version": 1, "changes": [{"id": "007", "name": "{{ 6 * 7 }} {% x %}{# y #}", "zone": ""}]}
    file = {"slipway_cluster": "shop", "slipway_provider": "scaleway"}
    published = artifact({"cluster_file": file, "saved_plan": saved, "place": "fr-par"}, "provision", "localhost")
    assert published["report_provision_plan"]["shop"]["place"] == "fr-par"
    text = cluster_file({**file, **published, **APPROVED, "slipway_approved_plan": ""})["slipway_approved_plan"]
    assert json.loads(Templar(DataLoader()).template(trust_as_template(text))) == saved
    assert cluster_file({**file, **published}) == file


@pytest.mark.parametrize("plans", [None, {}, {"blog": {"saved_plan": "{}"}}, {"shop": {"plan": []}}, "text"])
def test_a_cluster_without_an_approved_plan_is_refused(plans):
    variables = {"slipway_cluster": "shop", **APPROVED, **({} if plans is None else {"report_provision_plan": plans})}
    with pytest.raises(AnsibleLookupError, match="report_provision_plan has no plan for 'shop'"):
        cluster_file(variables)


@pytest.mark.parametrize(
    ("provider", "network"),
    [("digitalocean", {"pod_cidrs": []}), ("openstack", {"cidr": "10.8.0.0/24", "pod_cidrs": []})],
)
def test_a_throwaway_copy_leaves_out_what_only_one_cluster_can_have(provider, network):
    api = {"port": 443, "address": "198.51.100.7", "dns_name": "api.example.com", "dns_zone": "example.com"}
    file = {
        "slipway_provider": provider,
        "slipway_api": api,
        "slipway_network": {"cidr": "10.8.0.0/24", "pod_cidrs": []},
    }
    copy = cluster_file({**pasted(file), "slipway_throwaway": True})
    assert copy == {"slipway_provider": provider, "slipway_api": {"port": 443}, "slipway_network": network}


def test_a_throwaway_copy_has_no_empty_key_that_would_stop_its_teardown():
    empty = {"slipway_region": "", "slipway_credentials": {"project_id": None}, "slipway_api": {"address": ""}}
    file = {"slipway_provider": "scaleway"}
    assert cluster_file({**pasted(file | empty), "slipway_throwaway": True}) == file


@pytest.mark.soak
def test_a_denied_copy_of_a_cluster_with_a_range_is_removed_and_fails_the_workflow(awx, digitalocean):
    awx.attach_cloud(digitalocean)
    awx.attach("Slipway kubeconfig", kubeconfig="The throw-away jobs must not open this.")
    original = digitalocean.cluster_file(workers=0, network={"cidr": digitalocean.spare_cidr})
    flows.provision(digitalocean, original)
    before = digitalocean.snapshot()
    jobs = awx.run_workflow(THROWAWAY, pasted(original), approve=lambda _jobs: False)
    statuses = [(node, job.status) for node, job in jobs.items()]
    assert statuses == [("provision", "successful"), ("teardown_after_failure", "successful"), ("fail", "failed")]
    assert (jobs.status, digitalocean.snapshot()) == ("failed", before)


def test_every_failure_of_the_throwaway_workflow_leads_to_a_teardown_and_then_to_a_failing_node(awx):
    nodes = awx.nodes(THROWAWAY)
    for step in ("provision", "use"):
        (teardown,) = map(nodes.get, nodes[step]["failure_nodes"] + nodes[step]["always_nodes"])
        (last,) = map(nodes.get, teardown["success_nodes"])
        assert teardown["unified_job_template"] == "Slipway throw-away teardown"
        assert last["unified_job_template"] == "Slipway throw-away failure"
        assert last["failure_nodes"] + last["always_nodes"] == []


def test_a_relaunched_throwaway_teardown_says_what_to_do(awx, digitalocean):
    job = awx.launch("Slipway throw-away teardown", inherited=pasted(digitalocean.cluster_file()))
    assert job.status == "failed"
    assert "launch Slipway teardown with its name" in " ".join(job.output.split())
