"""The roles hand each step of the plan to its module whole, and add only the connection and the secrets."""

import pytest

from tests.support.roles import module_calls

FILE = {
    "slipway_cluster": "shop",
    "slipway_provider": "openstack",
    "slipway_region": "here",
    "slipway_groups": [{"name": "cp", "user_data": "a secret"}],
    "slipway_kubeconfig": "another secret",
}
# A role cannot know `future_option`, so it arrives only if the step is passed whole.
STEP = {"mtu": 1400, "future_option": "{{ not a template }}", "subnet": None, "groups": [{"name": "cp"}]}
ACCESS = {"firewall": STEP, "load_balancer": STEP}
BATCH = {**ACCESS, **{name: {"group": name} for name in ("drain_first", "start", "drain_last", "finish")}}
PROVISION_STEPS = (
    "network",
    "start_load_balancer",
    "firewall",
    "cluster_protection",
    "instance_group",
    "adjust_firewall",
    "load_balancer",
    "dns_record",
)
PLANS = {
    "provision": {"steps": dict.fromkeys(PROVISION_STEPS, STEP), "kubernetes": None},
    "roll": {
        "steps": {
            "instance_group": {**STEP, "prune": True, "shrink_control_plane": True},
            "before": ACCESS,
            "after": ACCESS,
        },
        "batches": [{"steps": BATCH}],
    },
    "teardown": {
        "steps": dict.fromkeys(("power_off", "lb_cleanup", "cluster_teardown"), STEP),
        "asks_services": True,
        "cluster_file": {"slipway_kube_context": "admin"},
    },
}


def calls_of(role):
    return list(module_calls(role, FILE, {**PLANS[role], "binding_plan": "the plan"}))


@pytest.mark.parametrize(("role", "number_of_calls"), [("provision", 8), ("roll", 10), ("teardown", 3)])
def test_no_option_is_dropped(role, number_of_calls):
    expected = {"mtu": 1400, "future_option": "{{ not a template }}", "region": "here", "approved_plan": "the plan"}
    expected["subnet"] = None  # a null overrides a default that the user's play has for the module
    found = [{name: call.options[name] for name in expected} for call in calls_of(role)]
    assert found == [expected] * number_of_calls


@pytest.mark.parametrize("role", ["provision", "roll"])
def test_user_data_and_the_kubeconfig_come_from_the_file(role):
    options = next(call.options for call in calls_of(role) if call.module == "instance_group")
    assert (options["groups"], options["kubeconfig"]) == (FILE["slipway_groups"], FILE["slipway_kubeconfig"])


def test_the_defaults_that_a_users_join_tasks_inherit_allow_no_further_deletion():
    options = next(call.options for call in calls_of("roll") if call.module == "instance_group")
    assert options.keys().isdisjoint({"prune", "shrink_control_plane"})
