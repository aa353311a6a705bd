"""Ten times the usual size, among 5,000 foreign resources, through the real playbooks. `-s` shows the figures."""

import re
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from werkzeug.test import Client

from tests.support import flows
from tests.support.cloud import ADMIN_RANGE
from tests.support.leftovers import plant_service_balancers

PACE = 0.2  # DigitalOcean's minute is shortened in step with the collection's pauses
ROOM = {"droplet_limit": 5000, "volume_limit": 5000, "load_balancer_limit": 200}
SETTINGS = {"digitalocean": {**ROOM, "openapi": None, "minute_seconds": 60 * PACE}, "scaleway": {}}
COUNTED = ("server", "volume", "floating_ip", "load_balancer")


def plant_foreign_resources(cloud):
    """Through the simulator's routes, without the cost of a socket."""
    client = Client(cloud.simulator)

    def post(count, path, body):
        for number in range(count):
            reply = client.post(path, json=body(f"other-{number}"), headers=dict(cloud.api.session.headers))
            assert reply.status_code < 300, reply.text

    if cloud.provider == "digitalocean":
        droplet = {"region": cloud.region, "size": cloud.size, "image": cloud.image}
        post(200, "/v2/droplets", lambda name: {**droplet, "names": [f"{name}-{number}" for number in range(10)]})
        post(2000, "/v2/volumes", lambda name: {"name": name, "region": cloud.region, "size_gigabytes": 1})
        post(1000, "/v2/tags", lambda name: {"name": name})
    else:
        server = {"commercial_type": cloud.size, "image": cloud.image, "project": cloud.project_id}
        volume = {"project_id": cloud.project_id, "perf_iops": 5000, "from_empty": {"size": 10**9}}
        post(1000, f"/instance/v1/zones/{cloud.zone}/servers", lambda name: {**server, "name": name})  # and root disks
        post(2000, f"/block/v1/zones/{cloud.zone}/volumes", lambda name: {**volume, "name": name})
        post(1000, f"/instance/v1/zones/{cloud.zone}/ips", lambda name: {"project": cloud.project_id, "tags": [name]})


def modules_peak_mb(command):
    """The kernel's high-water mark of the largest module, read until the command ends."""
    peak, ansible = 0, psutil.Process(command.process.pid)
    while command.process.poll() is None:
        with suppress(psutil.Error, OSError, TypeError):
            for process in ansible.children(recursive=True):
                if "AnsiballZ" in " ".join(process.cmdline()):
                    status = Path(f"/proc/{process.pid}/status").read_text()
                    peak = max(peak, int(re.search(r"VmHWM:\s+(\d+)", status)[1]) // 1024)
        time.sleep(0.2)
    return peak


def measured(cloud, title, playbook, file):
    began, limited = time.monotonic(), cloud.provider == "digitalocean"
    if limited:
        cloud.simulator.settings.rate_limits = True
    with cloud.recording() as seen:
        command = cloud.start_playbook(playbook, file)
        peak = modules_peak_mb(command)
    if limited:
        cloud.simulator.settings.rate_limits = False
    run, throttled = command.wait().succeeded(), sum(one.status == 429 for one in seen.requests)
    figures = f"{len(seen.requests)} requests ({len(seen.writes)} writes, {throttled} throttled)"
    print(f"\n{cloud.provider} {title}: {figures}, {time.monotonic() - began:.0f} s, {peak} MB")
    assert 10 < peak < 250
    # A task cannot know what the one before it has spent of the minute.
    assert throttled <= len(seen.requests) / 10
    return run, seen


def lists_read(seen):
    """How often each list was begun."""
    return Counter(one.target for one in seen.requests if not re.search(r"\bpage=(?!1\b)", one.query))


def cluster(cloud, name, workers, cidr):
    groups = [
        cloud.group("cp", "control_plane", 3, volumes=[{"name": "etcd", "size_gb": 10}]),
        cloud.group("workers", count=workers),
    ]
    return cloud.cluster_file(name, groups=groups, network={"cidr": cidr}, api={"allowed_cidrs": [ADMIN_RANGE]})


@pytest.mark.soak_on("openstack")
def test_an_unchanged_run_reads_each_list_once_and_nothing_more_for_neighbours(cloud):
    def reads_of_an_unchanged_run(name):
        flows.provision(cloud, file := cloud.cluster_file(name))
        with cloud.recording() as seen:
            assert flows.plan(cloud, file)["plan"] == []
        return list(lists_read(seen).values())

    alone = reads_of_an_unchanged_run("shop")
    assert reads_of_an_unchanged_run("blog") == alone == [1] * len(alone)


@pytest.mark.soak
@pytest.mark.parametrize("provider", SETTINGS)
def test_a_tasks_own_writes_keep_changing_a_list_of_many_pages(make_cloud, provider):
    cloud = make_cloud(provider, **SETTINGS[provider], max_page_size=10)
    workers = cloud.group(count=200, volumes=[{"name": "data", "size_gb": 1}])
    groups = [cloud.group("cp", "control_plane"), workers]

    flows.provision(cloud, cloud.cluster_file(groups=groups, network={"cidr": "10.6.0.0/22"}))
    assert len(cloud.list("server")) == 201
    cloud.module("cluster_teardown", cluster="shop", confirm="shop", delete_data_volumes=True)
    assert cloud.list("server") == cloud.list("volume") == []


@pytest.mark.soak
@pytest.mark.parametrize("provider", SETTINGS)
def test_ten_times_the_size(make_cloud, provider):
    cloud = make_cloud(provider, **SETTINGS[provider])
    plant_foreign_resources(cloud)
    small = cluster(cloud, "blog", 10, "10.7.0.0/22")
    flows.provision(cloud, small)
    before = {kind: {one["id"] for one in cloud.list(kind)} for kind in COUNTED}

    cloud.env |= {"SLIPWAY_PACE": str(PACE), "SLIPWAY_SEPARATE_PROCESS": "1"}  # so that the memory is a module's own
    _run, usual = measured(cloud, "unchanged, 13 servers", "provision", small)
    file = cluster(cloud, "shop", 127, "10.6.0.0/22")
    measured(cloud, "provision, 130 servers", "provision", file)
    assert len(cloud.list("server")) == len(before["server"]) + 130
    run, unchanged = measured(cloud, "unchanged, 130 servers", "provision", file)
    assert (run.changed, unchanged.writes) == (0, [])
    assert len(lists_read(unchanged)) == len(lists_read(usual))
    assert max(lists_read(unchanged).values()) == 1

    plant_service_balancers(cloud, "shop", 100, public=provider != "scaleway")
    measured(cloud, "teardown, 100 leftover load balancers", "teardown", {**file, "slipway_confirm": "shop"})
    assert {kind: {one["id"] for one in cloud.list(kind)} for kind in COUNTED} == before
