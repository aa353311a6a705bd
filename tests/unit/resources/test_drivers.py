"""Which of Octavia's drivers a new load balancer gets if the options name none."""

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.model.resources import BalancerDriver, LoadBalancer
from ansible_collections.slipway.cloud.plugins.module_utils.provision.plan import plan_provision
from tests.unit.in_memory_cloud import InMemoryCloud, cluster_file


def offering(names):
    return InMemoryCloud("openstack", *(BalancerDriver(name=name, id=name) for name in names))


@pytest.mark.parametrize(
    ("offered", "chosen"),
    [
        (["amphora", "ovn"], "amphora"),
        (["amphora", "amphorav2", "noop_driver", "ovn"], "amphora"),
        (["amphorav2", "ovn"], "amphorav2"),
        (["ovn"], "ovn"),
        pytest.param(["amphora", "f5"], "", id="alike-so-the-cloud-chooses"),
    ],
)
def test_the_chosen_driver(offered, chosen):
    cloud = offering(offered)
    cloud.apply(cloud.ask(plan_provision, cluster_file()))
    assert [balancer.driver for balancer in cloud.all(LoadBalancer)] == [chosen]


@pytest.mark.parametrize("offered", [["amphora", "f5", "ovn"], ["noop_driver", "ovn"]])
def test_no_clear_choice_is_refused_unless_the_load_balancer_exists(offered):
    cloud = offering(offered)
    [error] = {str(error) for error in cloud.ask(plan_provision, cluster_file()).errors}
    assert f"(slipway_api.driver in a cluster file) to one of {', '.join(offered)}" in error

    cloud.apply(cloud.ask(plan_provision, cluster_file(api={"driver": "ovn"})))
    plan = cloud.ask(plan_provision, cluster_file())
    assert (plan.errors, plan.changes) == ([], [])
