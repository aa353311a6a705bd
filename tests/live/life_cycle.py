"""The contract's life cycle, for an account that is not empty and whose requests nobody records."""

import secrets
import shlex
from contextlib import suppress

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from tests.support.cloud import ADMIN_RANGE
from tests.support.flows import gist

PLAYBOOK_TIMEOUT_SECONDS = 3600
TEARDOWN_ATTEMPTS = 3


class Failed(Exception):
    pass


def say(text):
    with suppress(OSError):  # the terminal may be gone, and the teardown must go on
        print(text, flush=True)


def expect(what, found, wanted):
    if found != wanted:
        raise Failed(f"{what}: expected {wanted}, but found {found}")


def listed(holdings):
    return ", ".join(f"{kind} {name} ({key})" for (kind, key), name in sorted(holdings.items()))


def planning(run):
    return next(task["result"] for task in run.tasks if task["action"] == "slipway.cloud.cluster_plan")


class LifeCycle:
    def __init__(self, cloud, external=None):
        self.cloud, self.external = cloud, external
        self.name = f"live-{secrets.token_hex(4)}"
        # Nobody can log in: the private key is dropped here, and the only range let in is one for documentation.
        key = Ed25519PrivateKey.generate().public_key()
        cloud.public_key = key.public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()
        self.before = cloud.holdings()

    def file(self, workers=1):
        control_plane = self.cloud.group("cp", "control_plane", volumes=[{"name": "etcd", "size_gb": 10}])
        return self.cloud.cluster_file(
            self.name,
            groups=[control_plane, self.cloud.group(count=workers)],
            api={"allowed_cidrs": [ADMIN_RANGE]},
            network={"external": self.external},
        )

    @property
    def removal(self):
        variables = {"cluster": self.name, "provider": self.cloud.provider, "region": self.cloud.region}
        return {f"slipway_{key}": value for key, value in {**variables, "confirm": self.name}.items() if value}

    @property
    def removal_command(self):
        flags = [word for key, value in self.removal.items() for word in ("-e", f"{key}={value}")]
        return shlex.join([".venv/bin/ansible-playbook", "teardown.yml", *flags])

    def play(self, playbook, variables, check=False):
        run = self.cloud.start_playbook(playbook, variables, check).wait(PLAYBOOK_TIMEOUT_SECONDS)
        if run.rc:
            raise Failed(f"{playbook}.yml failed:\n{run.output}")
        return run

    def ours(self, items):
        return [item for item in items if item["name"].startswith(f"{self.name}-")]

    def plan(self):
        """The plan's lines. Nothing is written."""
        self.planned = planning(self.play("provision", self.file(), check=True))
        expect("Existing resources in the plan", [entry for entry in self.planned["plan"] if entry["id"]], [])
        return self.planned["lines"]

    def exercise(self):
        expect("Made by the plan", [name for name in self.cloud.holdings().values() if self.name in name], [])
        say("Provisioning")
        report = self.play("provision", self.file()).stats["report_provision"][self.name]
        expect("What was done", gist(report["plan"]), gist(self.planned["plan"]))
        self.check_cluster(report, workers=1)

        say("Provisioning again, which must change nothing")
        servers = self.ours(self.cloud.servers())
        expect("Changed tasks", self.play("provision", self.file()).changed, 0)
        expect("Servers", self.ours(self.cloud.servers()), servers)

        say("Deleting a worker behind the collection's back, then repairing and scaling up")
        self.cloud.delete_server(f"{self.name}-workers-1")
        repaired = self.play("provision", self.file(workers=2)).stats["report_provision"][self.name]
        self.check_cluster(repaired, workers=2)
        expect("The API", repaired["api"], report["api"])
        expect("The control plane", self.ours(self.cloud.servers())[0], servers[0])

    def check_cluster(self, report, workers):
        servers, balancer = self.ours(self.cloud.servers()), self.cloud.balancer(f"{self.name}-api")
        names = [f"{self.name}-cp-1", *(f"{self.name}-workers-{number + 1}" for number in range(workers))]
        expect("Servers", {one["name"]: one["status"] for one in servers}, dict.fromkeys(names, "active"))
        reported = {one["name"]: one["private_ip"] for group in report["instance_groups"] for one in group["members"]}
        expect("Private addresses", {one["name"]: one["private_ip"] for one in servers}, reported)
        expect("The balancer's address", balancer["address"], report["api"]["address"])
        expect("The balancer's ports", balancer["ports"], [6443])
        expect("The balancer's backends", balancer["backends"], [servers[0]["private_ip"]])
        disks = [one for one in self.ours(self.cloud.volumes()) if one["name"].endswith("-etcd")]
        expect("The etcd disk", [(one["size_gb"], one["attached_to"]) for one in disks], [(10, servers[0]["id"])])

    def tear_down(self):
        """Also checks that the account holds what it held before, no more and no less."""
        say("Tearing down. This cannot be interrupted")
        for attempts_left in reversed(range(TEARDOWN_ATTEMPTS)):
            try:
                self.play("teardown", self.removal)
                after = self.cloud.holdings()
                # A create that was under way when its playbook was stopped may have landed since.
                if left := {key: name for key, name in after.items() if key not in self.before}:
                    raise Failed(f"New in the account, and left by us unless somebody else made it: {listed(left)}")
                break
            except Failed as failure:
                if not attempts_left:
                    raise Failed(f"{failure}\nTo try again: {self.removal_command}") from None
        if gone := {key: name for key, name in self.before.items() if key not in after}:
            raise Failed(f"Gone from the account, by our fault unless somebody else deleted it: {listed(gone)}")
