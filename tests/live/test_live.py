"""`make live`, against the simulators: like every test, these see none of the user's credentials."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
from argparse import Namespace
from collections import Counter
from contextlib import ExitStack
from unittest import mock

import pytest

from tests.live import contract
from tests.live.accounts import ACCOUNTS, Unusable
from tests.live.kubectl import Kubectl, service, volume_claim, web_pod
from tests.live.own import DETACHED, Failed
from tests.live.with_kubernetes import WithKubernetes
from tests.sandbox import faults
from tests.support import flows
from tests.support.cloud import ADMIN_RANGE, wait_until
from tests.support.commands import ROOT


def command(cloud, *flags):
    cloud.env["PYTHONPATH"] = str(ROOT / "collections")
    return [sys.executable, "-m", "tests.live", cloud.provider, *flags]


def start(cloud, *flags):
    return cloud.start(*DETACHED, *command(cloud, *flags))


def occupy(cloud):
    """Under the names that the contract's tests use on the local clouds."""
    cloud.create_foreign_server("web-1")
    cloud.module("floating_ip", name="spare")
    cloud.module("network", cluster="landlord", cidr=cloud.spare_cidr)
    flows.provision(cloud, cloud.cluster_file("shop", workers=0))
    return cloud.snapshot()


def count_the_most_at_once(cloud):
    kinds = {"servers": "server", "load balancers": "load_balancer"}
    before, most = {what: len(cloud.list(kind)) for what, kind in kinds.items()}, Counter()

    def count(_request):
        for what, kind in kinds.items():
            most[what] = max(most[what], len(cloud.list(kind)) - before[what])

    cloud.proxy.add(faults.call(after=count), method="POST", path="/(servers|droplets|lbs|load_?balancers)$")
    return most


@pytest.mark.soak
def test_everything_passes_and_leaves_a_used_account_as_it_was(cloud):
    zone = cloud.provide_dns_zone()
    before, most = occupy(cloud), count_the_most_at_once(cloud)
    run = start(cloud, "--yes", "--dns-zone", zone).wait(3600).succeeded()
    assert "Tearing down" in run.output
    assert re.search(rf"=== {11 if zone else 10} passed, \d+ deselected", run.output)
    assert most == contract.MOST
    assert cloud.snapshot() == before


def test_chosen_tests_run_after_a_yes(scaleway):
    before = occupy(scaleway)
    arguments = command(scaleway, "--size", scaleway.other_size, "--region", "", "--only", "floating_ip or dns")
    run = subprocess.run(
        arguments, input="yes\n", env=os.environ | scaleway.env, cwd=ROOT, capture_output=True, text=True, check=False
    )
    assert (run.returncode, run.stderr) == (0, ""), run.stdout
    announced = run.stdout.partition("Type yes")[0]
    assert re.search(rf"\+ server +live-[0-9a-f]{{8}}-shop-cp-1 .*{scaleway.other_size}", announced)
    assert "1 passed, 1 skipped" in run.stdout
    assert run.stdout.endswith("PASSED\n")
    assert scaleway.snapshot() == before


def test_a_name_that_could_be_somebody_elses_is_never_sent(digitalocean, tmp_path):
    before = occupy(digitalocean)
    given = Namespace(region=digitalocean.region, size="", image="", external="", dns_zone="")
    with mock.patch.dict(os.environ, digitalocean.env), ExitStack() as cleanup:
        own = ACCOUNTS["digitalocean"](tmp_path, cleanup, given)
        assert own.snapshot() == {}
        for module, options in (("cluster_teardown", {"cluster": "shop"}), ("floating_ip", {"name": "spare"})):
            with pytest.raises(Failed, match="somebody else's"):
                own.module(module, **options)
        digitalocean.delete_server("web-1")
        digitalocean.create_foreign_server("newcomer")
        with pytest.raises(Failed, match=r"New in the account.*newcomer"):
            own.restore()
        digitalocean.delete_server("newcomer")
        with pytest.raises(Failed, match=r"Gone from the account.*web-1"):
            own.restore()
    assert digitalocean.snapshot()["load_balancer"] == before["load_balancer"]


def test_nothing_is_written_without_a_yes(digitalocean):
    with digitalocean.recording() as seen:
        run = start(digitalocean).wait()
    assert (run.rc, seen.writes) == (1, [])
    assert "Nothing was created. Answer yes" in run.output


@pytest.mark.parametrize(("token", "words"), [("", "DIGITALOCEAN_ACCESS_TOKEN is not set"), ("not-the-token", "401")])
def test_bad_credentials_are_explained(digitalocean, token, words):
    digitalocean.env["DIGITALOCEAN_ACCESS_TOKEN"] = token
    run = start(digitalocean, "--yes").wait()
    assert run.rc == 1
    assert words in run.output
    assert not re.search("Traceback|not-the-token", run.output)


@pytest.mark.parametrize(
    ("only", "path"), [("", "/droplets$"), ("test_load_balancer", r"/load_balancers/.+"), ("floating_ip", "/actions$")]
)
@pytest.mark.soak_on("floating_ip", "test_load_balancer")
def test_a_failure_is_reported_and_torn_down(digitalocean, only, path):
    refusal = faults.reply(422, {"id": "unprocessable_entity", "message": "Not today"})
    rule = digitalocean.proxy.add(refusal, method="POST|PUT", path=path, times=None if "droplets" in path else 1)
    run = start(digitalocean, "--yes", "--only", only).wait()
    assert (run.rc, bool(rule.fired)) == (1, True)
    assert "Not today" in run.output
    assert digitalocean.snapshot() == {}


@pytest.mark.soak
def test_a_cloud_that_stumbles_during_the_removal_is_still_left_clean(scaleway):
    refusal = faults.reply(403, {"message": "Not now"})
    rule = scaleway.proxy.add(refusal, method="DELETE", path="/block/.*/volumes/", times=2)
    start(scaleway, "--yes", "--only", "floating_ip").wait().succeeded()
    assert (rule.fired, scaleway.snapshot()) == (2, {})


@pytest.mark.parametrize("only", ["", "repaired"])
@pytest.mark.soak_on("repaired")
def test_ctrl_c_tears_down_and_a_second_one_does_not_stop_that(digitalocean, only):
    creating = threading.Event()
    digitalocean.proxy.add(faults.call(before=lambda _request: creating.set()), method="POST", path="/droplets$")
    running = start(digitalocean, "--yes", "--only", only)
    assert creating.wait(180), running.output
    with digitalocean.recording() as seen:
        os.killpg(running.process.pid, signal.SIGINT)  # as a terminal does
        wait_until(lambda: any(write.method == "DELETE" for write in seen.writes), "the teardown")
    os.killpg(running.process.pid, signal.SIGINT)
    run = running.wait()
    assert run.rc == 1
    assert run.output.endswith("The account holds what it held before.\nFAILED: Interrupted\n")
    assert digitalocean.snapshot() == {}


WITH_KUBERNETES = ("--kubernetes", "--allowed-cidr", "198.51.100.10")


@pytest.mark.soak_on("openstack", "scaleway")
def test_kubernetes_is_planned_and_nothing_is_written_without_a_yes(cloud):
    with cloud.recording() as seen:
        run = start(cloud, *WITH_KUBERNETES).wait()
    assert (run.rc, seen.writes) == (1, [])
    assert "installs Kubernetes 1.33.4 on its 2 servers" in run.output
    assert "Only 198.51.100.10/32 may connect" in run.output
    assert "Nothing was created. Answer yes" in run.output


@pytest.fixture
def with_kubernetes(digitalocean, tmp_path):
    """Make the life cycle in this process: with_kubernetes(the text of SETTINGS, **options)."""

    def make(settings="{}", **options):
        (tmp_path / "settings.yml").write_text(settings)
        given = {"region": digitalocean.region, "size": digitalocean.size, "image": digitalocean.image}
        given |= dict.fromkeys(("external", "dns_zone", "upgrade_from", "pod_image"), "")
        given = Namespace(**given | {"allowed_cidr": ADMIN_RANGE, "settings": tmp_path / "settings.yml"} | options)
        return WithKubernetes(ACCOUNTS["digitalocean"](tmp_path, cleanup, given), given)

    with mock.patch.dict(os.environ, digitalocean.env), ExitStack() as cleanup:
        yield make


@pytest.mark.parametrize(
    ("settings", "options", "words"),
    [
        ("{}", {"allowed_cidr": ""}, "ALLOWED_CIDR is ''"),
        ("{}", {"upgrade_from": "1.32.1"}, "cannot be upgraded from 1.32.1"),
        ("slipway_kubernetes: {version: 1.33.4}", {}, "from 1.33.4 to 1.33.4"),
        ("slipway_kubernetes: {version: 1.34}", {}, "three numbers"),
        ("slipway_cluster: shop", {}, "may have only"),
        ("slipway_network: {existing: production}", {}, "may have only"),
        ("slipway_kubernetes: {api_token: a-secret", {}, "is not valid YAML.$"),
    ],
)
def test_settings_that_cannot_work_are_refused_at_the_start(with_kubernetes, settings, options, words):
    with pytest.raises(Unusable, match=words):
        with_kubernetes(settings, **options)


def test_the_csi_drivers_volume_and_tag_are_removed_after_a_failure(with_kubernetes, digitalocean):
    def create_volume(name, cluster):
        body = {"name": name, "size_gigabytes": 10, "region": digitalocean.region, "tags": [f"k8s:{cluster}"]}
        digitalocean.api.post("/volumes", body | {"description": "Created by DigitalOcean CSI driver"})

    create_volume("pvc-11111111-1111-4111-8111-111111111111", "shop")
    before = digitalocean.snapshot()
    life = with_kubernetes("slipway_kubernetes: {cloud_controller: {credentials: {api_token: a-token}}}")
    assert "one more volume of 10 GB" in life.announcement()[-1]
    create_volume("pvc-22222222-2222-4222-8222-222222222222", life.name)
    life.cloud.restore()
    assert digitalocean.snapshot() == before


@pytest.mark.soak
def test_the_api_server_accepts_the_objects_for_the_clouds_controller(kube, tmp_path):
    objects = [web_pod("writer", "web", claim="data"), service("public", "LoadBalancer"), volume_claim("data", 10)]
    kubectl = Kubectl(kube.kubeconfig, tmp_path)
    for one in objects:
        created = kubectl.run("create", "--dry-run=server", "--filename=-", stdin=json.dumps(one))
        assert created.startswith(f"{one['kind'].lower()}/{one['metadata']['name']} created")
