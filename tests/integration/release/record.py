"""Pin a release: python -m tests.integration.release.record VERSION CHECKOUT [pytest's options]

CHECKOUT is a folder with that release, as from `git worktree add`. Its collection runs against this checkout's local
clouds, and the recordings go to recorded/VERSION. pytest runs the functions below, because it provides those clouds.
"""

import os
import sys
from pathlib import Path

import pytest

from tests.integration.release import interface, recordings, replay, views
from tests.integration.release.scenarios import SCENARIOS
from tests.sandbox.credentials import PROVIDERS
from tests.support.commands import ROOT

VERSION, CHECKOUT = "RECORD_VERSION", "RECORD_CHECKOUT"


@pytest.fixture
def checkout():
    from ansible_collections.slipway.cloud.plugins.modules import network

    folder = Path(os.environ[CHECKOUT])
    assert Path(network.__file__).resolve().is_relative_to(folder), "The collection is not the one to record."
    return folder


@pytest.fixture
def released(make_cloud, checkout):
    """Like make_cloud, but Ansible's commands use the release."""

    def make(provider):
        cloud = make_cloud(provider)
        cloud.env["ANSIBLE_CONFIG"] = str(checkout / "ansible.cfg")
        cloud.provide_dns_zone()
        return cloud

    return make


def save(name, value):
    recordings.save(os.environ[VERSION], name, value)


@pytest.mark.parametrize("name", SCENARIOS)
@pytest.mark.parametrize("provider", PROVIDERS)
def record_cluster(released, checkout, provider, name):
    cloud = released(provider)
    scenario = SCENARIOS[name](cloud)
    with replay.capturing(cloud) as exchanges:
        for module, options in scenario["before"]:
            cloud.module(module, **options)
        cloud.playbook(checkout / "provision.yml", scenario["file"]).succeeded()
        for module, options in scenario["after"]:
            cloud.module(module, **options)
    steps = replay.steps_of(cloud, exchanges)

    copy = released(provider)
    replay.replay(copy, steps)
    assert views.audit(copy) == views.audit(cloud), "The replay does not build what the release built."
    assert copy.module("cluster_plan", check=True, cluster_file=scenario["file"])["plan"] == []
    seen = {"audit": views.audit(cloud)} | ({"inventory": views.inventory(cloud)} if name == "full" else {})
    save(f"{provider}-{name}", {**scenario, **seen, "steps": steps})


def record_interface(released, checkout):
    save("declared", interface.declared(released("scaleway"), checkout))
    save("defaults", interface.defaults(released("scaleway")))
    save("returned", interface.returned(released("scaleway")))
    save("role-results", interface.role_results(released("scaleway")))


def main():
    if len(sys.argv) < 3 or not Path(sys.argv[2], "galaxy.yml").exists():
        sys.exit(__doc__)
    folder = Path(sys.argv[2]).resolve()
    os.environ |= {VERSION: sys.argv[1], CHECKOUT: str(folder)}
    settings = {"pythonpath": f"'{folder / 'collections'}' '{ROOT}'", "python_functions": "record_"}
    options = [f"--override-ini={name}={value}" for name, value in settings.items()]
    os.execv(sys.executable, [sys.executable, "-m", "pytest", __file__, *options, *sys.argv[3:]])


if __name__ == "__main__":
    main()
