"""The playbooks' module calls, made in this process. That is much faster than ansible-playbook."""

from tests.support.comparing_plans import assert_as_planned, assert_same_content, gist
from tests.support.roles import module_calls

__all__ = ["converge", "gist", "plan", "provision", "refused", "teardown"]


def plan(cloud, file, goal="provision"):
    return cloud.module("cluster_plan", check=True, cluster_file=file, goal=goal)


def provision(cloud, file, as_planned=True):
    """Make the calls of the role `provision`. Return what was done, after checking that it is what was planned."""
    planned, done = plan(cloud, file), []
    calls = list(module_calls("provision", file, planned))
    assert {call.step for call in calls} == planned["steps"].keys() - {"kubernetes_record"}
    for call in calls:
        done += cloud.module(call.module, **call.options)["plan"]
    if record := planned["steps"].get("kubernetes_record"):  # the playbook does this after the first server's kubeadm
        done += cloud.module("kubernetes_record", **record)["plan"]
    if as_planned:
        assert_as_planned(done, planned["plan"])
    return done


def teardown(cloud, name=None, **options):
    name = name or cloud.named("shop")
    return cloud.module("cluster_teardown", cluster=name, confirm=name, **options)["plan"]


def converge(cloud, module, /, **options):
    """Run a module as every module must behave: check mode predicts and writes nothing, and so does a second run."""
    with cloud.recording() as checking:
        predicted = cloud.module(module, check=True, **options)
    result = cloud.module(module, **options)
    with cloud.recording() as repeating:
        again = cloud.module(module, **options)
    assert (checking.writes, repeating.writes, again["changed"], again["plan"]) == ([], [], False, [])
    assert_as_planned(result["plan"], predicted["plan"])
    assert_same_content(result["diff"], predicted["diff"])
    assert predicted["changed"] == result["changed"] == bool(result["plan"]) == bool(result["diff"])
    return result


def refused(account, module, /, **options):
    """The message of a module that must fail before its first write. `cloud` may be among its options."""
    with account.recording() as seen:
        result = account.module_fails(module, **options)
    assert (seen.writes, result["changed"]) == ([], False)
    assert "Unexpected" not in result["msg"]
    return result["msg"]
