"""`make live`, against the simulators: like every test, these see none of the user's credentials."""

import os
import re
import signal
import subprocess
import sys
import threading

import pytest

from tests.live.accounts import DETACHED
from tests.sandbox import faults
from tests.support import flows
from tests.support.cloud import wait_until
from tests.support.commands import ROOT


def start(cloud, *flags):
    return cloud.start(*DETACHED, sys.executable, "-m", "tests.live", cloud.provider, *flags)


def occupy(cloud):
    cloud.create_foreign_server("live-cp-1")
    flows.provision(cloud, cloud.cluster_file("live", workers=0))
    return cloud.snapshot()


@pytest.mark.parametrize(
    "provider", ["scaleway", *(pytest.param(one, marks=pytest.mark.soak) for one in ("digitalocean", "openstack"))]
)
def test_the_life_cycle_passes_and_leaves_a_used_account_as_it_was(make_cloud, provider):
    cloud = make_cloud(provider)
    before = occupy(cloud)
    command = [sys.executable, "-m", "tests.live", provider, "--size", cloud.other_size, "--region", ""]
    with cloud.recording() as seen:
        run = subprocess.run(
            command, input="yes\n", env=os.environ | cloud.env, cwd=ROOT, capture_output=True, text=True, check=False
        )
    assert (run.returncode, run.stderr) == (0, ""), run.stdout
    announced = run.stdout.partition("Type yes")[0]
    assert re.search(rf"\+ server +live-[0-9a-f]{{8}}-cp-1 .*{cloud.other_size}", announced)
    assert run.stdout.endswith("PASSED\n")
    assert seen.writes
    assert cloud.snapshot() == before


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


def test_a_failure_is_reported_and_torn_down(digitalocean):
    refusal = faults.reply(422, {"id": "unprocessable_entity", "message": "No droplets today"})
    rule = digitalocean.proxy.add(refusal, method="POST", path="/droplets$")
    run = start(digitalocean, "--yes").wait()
    assert (run.rc, bool(rule.fired)) == (1, True)
    assert "No droplets today" in run.output
    assert digitalocean.snapshot() == {}


def test_ctrl_c_tears_down_and_a_second_one_does_not_stop_that(digitalocean):
    creating = threading.Event()
    digitalocean.proxy.add(faults.call(before=lambda _request: creating.set()), method="POST", path="/droplets$")
    command = start(digitalocean, "--yes")
    assert creating.wait(180), command.output
    with digitalocean.recording() as seen:
        os.killpg(command.process.pid, signal.SIGINT)  # as a terminal does
        wait_until(lambda: any(write.method == "DELETE" for write in seen.writes), "the teardown")
    os.killpg(command.process.pid, signal.SIGINT)
    run = command.wait()
    assert run.rc == 1
    assert run.output.endswith("The account holds what it held before.\nFAILED: Interrupted\n")
    assert digitalocean.snapshot() == {}
