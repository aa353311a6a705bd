"""What the two workflows promise: only the approved changes, and a throw-away cluster whose failure shows."""

import pytest

from ansible_collections.slipway.cloud.plugins.filter.artifact import artifact
from tests.integration.awx.controller import sliced
from tests.integration.awx.test_jobs import pasted
from tests.support import flows
from tests.support.lookups import cluster_file
from tests.unit.plugin_utils.test_workflows import APPROVED

APPROVAL = "Slipway plan, approve and provision"
THROWAWAY = "Slipway throw-away cluster"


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


@pytest.mark.parametrize("action", ["upgrade", "restore"])
def test_an_upgrade_and_a_restore_are_planned_first_and_held_to_that_plan(awx, action):
    nodes = awx.nodes(f"Slipway plan, approve and {action}")
    assert (nodes["plan"]["job_type"], nodes["plan"]["success_nodes"]) == ("check", ["approve"])
    assert nodes["approve"]["success_nodes"] == [action]
    assert nodes["plan"]["unified_job_template"] == nodes[action]["unified_job_template"] == f"Slipway {action}"
    assert awx.find("job_template", f"Slipway {action}")["ask_job_type_on_launch"]
    assert nodes[action]["extra_data"] == {"slipway_approved_artifact": f"report_{action}_plan"}
