"""The clouds' example files fit the quotas of a new account, and their servers can be logged in to."""

from collections import Counter

import pytest

from tests.integration.production.examples import PORTABLE, portable
from tests.support import flows
from tests.support.cloud import example

SCALEWAY_QUOTAS = {"DEV1-M": 8, "PLAY2-NANO": 5, "PLAY2-MICRO": 3}  # docs/clouds/scaleway.md has the source


def with_extra_server(file):
    """Return the file with one more worker, as during a roll."""
    groups = [group | {"count": group["count"] + (group["role"] == "worker")} for group in file["slipway_groups"]]
    return file | {"slipway_groups": groups}


def test_the_example_is_planned_without_a_warning(cloud):
    assert flows.plan(cloud, example(cloud.provider)).get("warnings", []) == []


def test_the_example_and_a_roll_fit_openstacks_default_quotas(openstack):
    admin, project = openstack.admin_http, openstack.project_id
    admin["nova"].put(f"/os-quota-sets/{project}", {"quota_set": {"instances": 10, "cores": 20, "ram": 51200}})
    admin["cinder"].put(f"/os-quota-sets/{project}", {"quota_set": {"volumes": 10, "gigabytes": 1000}})
    admin["neutron"].put(f"/quotas/{project}", {"quota": {"security_group": 10, "security_group_rule": 100}})
    assert flows.plan(openstack, with_extra_server(example("openstack")))["changed"]
    too_large = example("openstack", workers=10)
    assert "Quota for server" in flows.refused(openstack, "cluster_plan", cluster_file=too_large)


def test_the_example_fits_digitaloceans_smallest_limit_and_a_roll_fits_the_next(digitalocean):
    digitalocean.simulator.settings.droplet_limit = 3
    assert flows.plan(digitalocean, example("digitalocean"))["changed"]
    rolling = with_extra_server(example("digitalocean"))
    assert "Quota for server" in flows.refused(digitalocean, "cluster_plan", cluster_file=rolling)
    digitalocean.simulator.settings.droplet_limit = 10
    assert flows.plan(digitalocean, rolling)["changed"]


@pytest.mark.parametrize("name", ["scaleway", *PORTABLE])
def test_the_examples_and_a_roll_fit_scaleways_quota_for_each_size(name):
    servers = Counter()
    for group in (portable(name, "scaleway") if name in PORTABLE else example(name))["slipway_groups"]:
        servers[group["size"]] += 0 if group["role"] == "bastion" else group["count"]  # the gateway is the bastion
    assert [size for size in servers if servers[size] + 1 > SCALEWAY_QUOTAS[size]] == []


@pytest.mark.soak_on("digitalocean", "scaleway")
def test_the_example_can_be_given_together_with_the_kubernetes_example(cloud):
    files = ("-e", f"@examples/{cloud.provider}.yml", "-e", "@examples/kubernetes.yml")
    with cloud.recording() as seen:
        run = cloud.start("ansible-playbook", "provision.yml", *files, "--check").wait().succeeded()
    assert (seen.writes, cloud.snapshot()) == ([], {})
    assert "1.34.3" in run.output
