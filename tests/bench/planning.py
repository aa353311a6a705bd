"""How the CPU time and the memory of a plan grow with the cluster. docs/dev/benchmarks.md has the method."""

import json
import os
import pickle
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from ipaddress import IPv4Network
from itertools import islice
from pathlib import Path
from statistics import median

from ansible_collections.slipway.cloud.plugins.module_utils.model.marks import Part
from ansible_collections.slipway.cloud.plugins.module_utils.model.resources import NetworkAttachment, Server, Volume
from ansible_collections.slipway.cloud.plugins.module_utils.options.cluster_file import read_cluster_file
from ansible_collections.slipway.cloud.plugins.module_utils.provision.plan import plan_provision
from tests.support.cloud import ADMIN_RANGE, PUBLIC_KEY
from tests.support.commands import ROOT
from tests.support.digitalocean import DigitalOcean
from tests.support.roles import module_calls
from tests.support.scaleway import Scaleway
from tests.unit.in_memory_cloud import CLOUDS, InMemoryCloud

CIDR = "10.6.0.0/20"
CONTROL_PLANE = 3
SIZES = (CONTROL_PLANE + 1, 100, 1000)  # in servers; the first has one worker
PHASES = {"new": "provision", "unchanged": "provision", "teardown": "teardown"}  # each with its goal
ROOM = {"droplet_limit": 5000, "volume_limit": 5000, "openapi": None}
SIMULATORS = {"digitalocean": (DigitalOcean, ROOM), "scaleway": (Scaleway, {})}


def cluster_file(provider, servers, region="here", size="small", image="ubuntu"):
    """Every server has a public address and a volume."""
    common = {"size": size, "image": image, "public_ip": True, "volumes": [{"name": "data", "size_gb": 10}]}
    return {
        "slipway_cluster": "shop",
        "slipway_provider": provider,
        "slipway_region": region,
        "slipway_network": {"cidr": CIDR},
        "slipway_api": {"allowed_cidrs": [ADMIN_RANGE]},
        "slipway_ssh": {"public_key": PUBLIC_KEY, "allowed_cidrs": [ADMIN_RANGE]},
        "slipway_groups": [
            {"name": "cp", "role": "control_plane", "count": CONTROL_PLANE, **common},
            {"name": "workers", "role": "worker", "count": servers - CONTROL_PLANE, **common},
        ],
    }


class LargeCloud(InMemoryCloud):
    """Numbers its private addresses apart from its ids, so that they all fit into the cluster's range."""

    def __init__(self, provider):
        super().__init__(provider)
        self._addresses = islice(IPv4Network(CIDR).hosts(), 10, None)

    def _invented_value(self, resource, field):
        value = super()._invented_value(resource, field)
        return str(next(self._addresses)) if value.startswith("10.6.") and field != "cidr" else value


class Lists:
    """A cluster as lists in memory, which is what the adapters would give to the planners."""

    def __init__(self, provider, servers, folder):
        self.file, self.cloud = cluster_file(provider, servers), LargeCloud(provider)
        self.folder, self.environment, self.arguments = folder, {}, [folder / "resources.pickle"]
        self._save()

    def provision(self):
        self.cloud.apply(self.cloud.ask(plan_provision, read_cluster_file(self.file, [])))
        resources = {resource.id: resource for resource in self.cloud.resources}
        for server in self.cloud.all(Server):
            resources |= {resource.id: resource for resource in self._after_launch(server, resources)}
        self.cloud.resources = list(resources.values())
        self._save()

    def _after_launch(self, server, resources):
        """The resources that a cloud changes or adds when it creates a server."""
        launch = server.launch
        yield replace(server, launch=None)
        yield from (replace(resources[key], server_id=server.id) for key in launch.volume_ids)
        if launch.address_id:
            yield replace(resources[launch.address_id], target_id=server.id)
        device = {"device_id": server.id, "device_kind": "server"}
        if launch.port_id:
            yield replace(resources[launch.port_id], **device)
        else:
            where = {"network_id": launch.subnet_id, "subnet_ids": (launch.subnet_id,), "address": server.private_ip}
            yield NetworkAttachment(name="", id=f"{server.id}-nic", **where, **device)
        if self.cloud.capabilities.min_root_volume_gb:
            disk = {"mark": replace(server.mark, part=Part.ROOT_DISK, attributes={}), "zone": server.zone}
            yield Volume(name=f"{server.name}-root", id=f"{server.id}-root", size_gb=20, server_id=server.id, **disk)

    def _save(self):
        self.arguments[0].write_bytes(pickle.dumps((self.cloud.capabilities, self.cloud.resources)))


class Simulated:
    """A cluster on a simulator, which the module reads through the cloud's SDK."""

    def __init__(self, provider, servers, folder, cleanup):
        kind, settings = SIMULATORS[provider]
        self.cloud = cloud = kind(folder, cleanup, **settings)
        cloud.env["SLIPWAY_PACE"] = "0.05"  # shortens the pauses, and DigitalOcean's minute of 250 requests
        self.file = cluster_file(provider, servers, cloud.region, cloud.size, cloud.image)
        self.folder, self.environment, self.arguments = folder, cloud.env, []

    def provision(self):
        planned = self.cloud.module("cluster_plan", check=True, cluster_file=self.file)
        for call in module_calls("provision", self.file, planned):
            self.cloud.module(call.module, **call.options)


def measure(cluster, goal):
    options = cluster.folder / "options.json"
    options.write_text(json.dumps({"cluster_file": cluster.file, "goal": goal}))
    command = [sys.executable, "-m", "tests.bench.planning_task", options, *cluster.arguments]
    environment = {**os.environ, **cluster.environment}
    return json.loads(subprocess.check_output(command, cwd=ROOT, env=environment, stdin=subprocess.DEVNULL))


def samples_of(provider, source, rounds):
    """The sizes take turns, so that a change in the machine's load affects them all."""
    with ExitStack() as cleanup:
        clusters = {}
        for servers in SIZES:
            place = provider, servers, Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
            clusters[servers] = Lists(*place) if source == "lists" else Simulated(*place, cleanup)
        for phase, goal in PHASES.items():
            if phase == "unchanged":
                for cluster in clusters.values():
                    cluster.provision()
            for servers in SIZES * rounds:
                sample = measure(clusters[servers], goal)
                assert sample["changes"] == 0 if phase == "unchanged" else sample["changes"] > servers, sample
                yield {"cloud": provider, "source": source, "phase": phase, "servers": servers, **sample}


def table(samples):
    yield "\nPlanning, in seconds of CPU time:\n"
    yield f"| Cloud | Read from | Plan | One worker | {SIZES[1]} servers | {SIZES[2]:,} servers | Ratio | Peak MB |"
    yield "|---|---|---|" + "--:|" * 5
    rows = {}
    for sample in samples:
        row = rows.setdefault((sample["cloud"], sample["source"], sample["phase"]), {})
        row.setdefault(sample["servers"], []).append(sample)
    for title, row in rows.items():
        least, middle, most = seconds = [median(sample["cpu"] for sample in row[size]) for size in SIZES]
        ratio = f"{(most - least) / (middle - least):.1f}" if middle > least else ""
        peak = median(sample["mb"] for sample in row[SIZES[2]])
        yield "| " + " | ".join([*title, *(f"{cpu:.3f}" for cpu in seconds), ratio, f"{peak:.0f}"]) + " |"


def main(rounds, sources):
    samples = []
    for source in sources:
        for provider in CLOUDS if source == "lists" else SIMULATORS:
            for sample in samples_of(provider, source, rounds):
                samples.append(sample)
                print(json.dumps(sample), flush=True)
    print(*table(samples), sep="\n")


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
