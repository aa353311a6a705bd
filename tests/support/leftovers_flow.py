"""teardown.yml's module calls, made in this process."""

from tests.support.flows import gist

STEPS = {"power_off": "cluster_teardown", "lb_cleanup": "lb_cleanup", "cluster_teardown": "cluster_teardown"}


def teardown_file(cloud, cluster="shop", **more):
    keys = {"cluster": cluster, "confirm": cluster, "provider": cloud.provider, "region": cloud.region, **more}
    return {f"slipway_{key}": value for key, value in keys.items()}


def run_teardown(cloud, cluster="shop", fails=False, stop_after=None, **more):
    """The last step's result, with all steps' `plan` and `kept`. Unless it fails, the run must equal the plan."""
    file = teardown_file(cloud, cluster, **more)
    with cloud.recording() as planning:
        result = planned = cloud.module("cluster_plan", cluster_file=file, goal="teardown")
    assert planning.writes == []
    done, kept = {}, {entry["id"]: entry for entry in planned["kept"]}
    for step, module in STEPS.items():
        if step in planned["steps"]:
            options = {**planned["steps"][step], "timeout": file.get("slipway_timeout")}
            options["approved_plan"] = planned["binding_plan"]
            if module == "cluster_teardown" and planned["asks_services"]:
                options["kubeconfig"] = file["slipway_kubeconfig"]
            result = (cloud.module_fails if fails and step == "cluster_teardown" else cloud.module)(module, **options)
            done |= {(entry["action"], entry["kind"], entry["id"]): entry for entry in result["plan"]}
            kept = {entry["id"]: entry for entry in result["kept"]} | kept
        if step == stop_after:
            break
    if not fails and not stop_after:
        assert gist(done.values()) == gist(planned["plan"])
    return {**result, "plan": list(done.values()), "kept": list(kept.values())}


def ids(entries):
    return {entry["id"] for entry in entries}


def reasons(entries):
    return {entry["id"]: entry["reason"] for entry in entries}
