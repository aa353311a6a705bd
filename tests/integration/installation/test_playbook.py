"""What provision.yml does with slipway_kubernetes before it connects to any server."""

import yaml

KUBERNETES = {"version": "1.34.3"}


def test_check_mode_on_an_empty_account_lists_the_installation(digitalocean):
    with digitalocean.recording() as recording:
        run = digitalocean.playbook("provision", digitalocean.cluster_file(kubernetes=KUBERNETES), check=True)
    run.succeeded()
    assert recording.writes == []
    assert "[shop-cp-1]" not in run.output
    assert run.output.lower().count("start the cluster") == 1
    assert run.output.count("To apply this plan") == 1
    assert list(run.stats["report_provision_plan"]) == ["shop"]
    assert run.output.index("shop.kubeconfig") < run.output.index("To apply this plan")


def test_a_run_that_could_not_reach_or_tell_apart_the_nodes_is_refused_before_any_write(digitalocean, tmp_path):
    file = digitalocean.cluster_file(kubernetes=KUBERNETES)
    hosts = {"eu": file, "us": {**file, "slipway_region": "nyc3"}, "blog": {**file, "slipway_cluster": "blog"}}
    inventory = tmp_path / "fleet.yml"
    inventory.write_text(yaml.safe_dump({"slipway_clusters": {"hosts": hosts}}))
    arguments = ("-i", str(inventory), "--limit")
    with digitalocean.recording() as recording:
        # Check mode keeps a run that is wrongly accepted from connecting to the simulated servers.
        limited = digitalocean.playbook("provision", {}, check=True, args=(*arguments, "blog"))
        fleet = digitalocean.playbook("provision", {}, check=True, args=(*arguments, "all"))
    assert recording.writes == []
    assert "Use the limit blog,kubernetes_nodes instead" in " ".join(limited.output.split())
    assert "Handle them in separate runs, such as with --limit eu,kubernetes_nodes" in " ".join(fleet.output.split())
    assert "shop-cp-1" not in fleet.output
    assert "Start the cluster on blog-cp-1" in fleet.output
    assert "--limit blog,kubernetes_nodes" in fleet.output
