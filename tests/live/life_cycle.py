"""A cluster's life through the real playbooks, on a user's own account."""

from contextlib import suppress

import yaml

from tests.live.own import Failed
from tests.support.cloud import ADMIN_RANGE
from tests.support.commands import ROOT
from tests.support.flows import gist

PLAYBOOK_TIMEOUT_SECONDS = 3600
VOLUME_GB = 10


def say(text):
    with suppress(OSError):  # the terminal may be gone, and the teardown must go on
        print(text, flush=True)


def expect(what, found, wanted):
    if found != wanted:
        raise Failed(f"{what}: expected {wanted}, but found {found}")


def read_example(name):
    return yaml.safe_load((ROOT / "examples" / f"{name}.yml").read_text())


def planning(run):
    return next(task["result"] for task in run.tasks if task["action"] == "slipway.cloud.cluster_plan")


class LifeCycle:
    def __init__(self, cloud):
        self.cloud, self.name = cloud, cloud.named("shop")

    def file(self, workers=1):
        control_plane = self.cloud.group("cp", "control_plane", volumes=[{"name": "etcd", "size_gb": VOLUME_GB}])
        groups = [control_plane, self.cloud.group(count=workers)]
        return self.cloud.cluster_file(groups=groups, api={"allowed_cidrs": [ADMIN_RANGE]})

    def play(self, playbook, variables, check=False):
        run = self.cloud.start_playbook(playbook, variables, check).wait(PLAYBOOK_TIMEOUT_SECONDS)
        if run.rc:
            raise Failed(f"{playbook}.yml failed:\n{run.output}")
        return run

    def plan(self):
        """The plan's lines. Nothing is written."""
        self.planned = planning(self.play("provision", self.file(), check=True))
        expect("Existing resources in the plan", [entry for entry in self.planned["plan"] if entry["id"]], [])
        return self.planned["lines"]

    def exercise(self):
        expect("Made by the plan", self.cloud.snapshot(), {})
        say("Provisioning")
        report = self.play("provision", self.file()).stats["report_provision"][self.name]
        expect("What was done", gist(report["plan"]), gist(self.planned["plan"]))
        self.check_cluster(report, workers=1)

        say("Provisioning again, which must change nothing")
        servers = self.cloud.servers()
        expect("Changed tasks", self.play("provision", self.file()).changed, 0)
        expect("Servers", self.cloud.servers(), servers)

        say("Deleting a worker behind the collection's back, then repairing and scaling up")
        self.cloud.delete_server(f"{self.name}-workers-1")
        repaired = self.play("provision", self.file(workers=2)).stats["report_provision"][self.name]
        self.check_cluster(repaired, workers=2)
        expect("The API", repaired["api"], report["api"])
        expect("The control plane", self.cloud.servers()[0], servers[0])

        say("Tearing down")
        self.play("teardown", {**self.file(), "slipway_confirm": self.name})
        expect("Left by teardown", self.cloud.snapshot(), {})

    def check_cluster(self, report, workers):
        servers, balancer = self.cloud.servers(), self.cloud.balancer(f"{self.name}-api")
        names = [f"{self.name}-cp-1", *(f"{self.name}-workers-{number + 1}" for number in range(workers))]
        expect("Servers", {one["name"]: one["status"] for one in servers}, dict.fromkeys(names, "active"))
        reported = {one["name"]: one["private_ip"] for group in report["instance_groups"] for one in group["members"]}
        expect("Private addresses", {one["name"]: one["private_ip"] for one in servers}, reported)
        expect("The load balancer's address", balancer["address"], report["api"]["address"])
        expect("The load balancer's ports", balancer["ports"], [6443])
        expect("The load balancer's backends", balancer["backends"], [servers[0]["private_ip"]])
        disks = [one for one in self.cloud.volumes() if one["name"].endswith("-etcd")]
        expect(
            "The etcd disk", [(one["size_gb"], one["attached_to"]) for one in disks], [(VOLUME_GB, servers[0]["id"])]
        )
