"""teardown.yml's module calls, made in this process."""

from tests.support.comparing_plans import assert_as_planned
from tests.support.roles import module_calls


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
    calls = list(module_calls("teardown", file, planned))
    assert {call.step for call in calls} == planned["steps"].keys()
    for call in calls:
        run = cloud.module_fails if fails and call.step == "cluster_teardown" else cloud.module
        result = run(call.module, **call.options)
        done |= {(entry["action"], entry["kind"], entry["id"]): entry for entry in result["plan"]}
        kept = {entry["id"]: entry for entry in result["kept"]} | kept
        if call.step == stop_after:
            break
    if not fails and not stop_after:
        assert_as_planned(done.values(), planned["plan"])
    return {**result, "plan": list(done.values()), "kept": list(kept.values())}


def ids(entries):
    return {entry["id"] for entry in entries}


def reasons(entries):
    return {entry["id"]: entry["reason"] for entry in entries}
