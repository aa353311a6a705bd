"""One cluster lives through every change, while one client writes to its API and another calls a Service.

Run it with -s to see the longest gaps, which docs/dev/benchmarks.md gives.
"""

import base64
import json
import time
from contextlib import contextmanager, suppress

import pytest

from tests.sandbox.boot.image import KUBERNETES_VERSIONS
from tests.sandbox.lab import LabError
from tests.support.boot import checks
from tests.support.boot.accounts import ETCD_VOLUME
from tests.support.boot.clients import NODE_PORT, Caller, Writer
from tests.support.cloud import wait_until

pytestmark = pytest.mark.soak

OLDER, NEWER = KUBERNETES_VERSIONS
LONGEST_GAP_SECONDS = 15
API_SERVER = "/etc/kubernetes/manifests/kube-apiserver.yaml"
NEW_USER_DATA = "#cloud-config\n"
SITE = {"name": "shop-site", "targets": {"groups": ["workers"]}, "listeners": [{"port": 80, "target_port": NODE_PORT}]}


class Life:
    def __init__(self, cloud, file, subtests):
        self.cloud, self.file, self.subtests = cloud, file | {"slipway_load_balancers": [SITE]}, subtests
        self.control_plane, self.workers = file["slipway_groups"]
        self.run("provision")
        self.writer = Writer(cloud)
        self.caller = Caller(cloud, cloud.balancer(SITE["name"])["address"])
        wait_until(self.service_answers, "the Service to answer")

    def service_answers(self):
        return self.cloud.answering([f"http://{self.cloud.balancer(SITE['name'])['address']}"])

    def variables(self, keys):
        return self.file | {f"slipway_{key}": value for key, value in keys.items()}

    def run(self, playbook, **keys):
        return self.cloud.playbook(playbook, self.variables(keys)).succeeded()

    def kill_and_finish(self, playbook, is_half_way, **keys):
        command = self.cloud.start_playbook(playbook, self.variables(keys))
        while not is_half_way():
            assert command.process.poll() is None, command.output
            time.sleep(2)  # These requests count towards the cloud's rate limit too.
        command.kill()
        if playbook == "roll":
            self.check_status_of_unfinished_roll()
        self.run(playbook, **keys)

    def check_status_of_unfinished_roll(self):
        with self.subtests.test("status.yml sends the user to roll.yml, and not to provision.yml"):
            findings = self.cloud.playbook("status", self.file).stats["report_status"]["shop"]["status"]["findings"]
            assert {one["playbook"] for one in findings} - {None} == {"roll"}, findings
            assert any("A roll is under way or was interrupted" in one["text"] for one in findings), findings

    def servers(self, group):
        return {server["name"]: server["id"] for server in self.cloud.servers() if f"-{group}-" in server["name"]}

    def succeeds_on_any(self, servers, *command):
        for server in servers:
            with suppress(LabError):
                return self.cloud.sandbox.console(server, *command)
        return False

    def check_members(self):
        control_plane = sorted(self.servers("cp"))
        assert len(control_plane) == self.control_plane["count"]
        members = json.loads(self.cloud.etcdctl(control_plane[0], "member", "list", "--write-out=json"))["members"]
        assert sorted(member["name"] for member in members if not member.get("isLearner")) == control_plane
        assert len(members) == len(control_plane)
        nodes = self.cloud.nodes()
        assert sorted(nodes) == self.cloud.ready_nodes() == self.cloud.server_names()
        assert [name for name, node in nodes.items() if node["spec"].get("unschedulable")] == []

    @contextmanager
    def step(self, name):
        had_three, began = len(self.servers("cp")) == 3, time.monotonic()
        yield
        api, service = self.writer.longest_gap(began), self.caller.longest_gap(began)
        print(f"\n{name}: {time.monotonic() - began:.0f} s; longest gaps: API {api:.1f} s, Service {service:.1f} s")
        with self.subtests.test(f"{name}: etcd's members are the control plane, and the Nodes are the servers"):
            self.check_members()
        with self.subtests.test(f"{name}: no acknowledged write is lost"):
            assert self.writer.lost_writes() == []
        with self.subtests.test(f"{name}: the clients were served"):
            assert service <= LONGEST_GAP_SECONDS
            assert api <= LONGEST_GAP_SECONDS or not had_three

    def roll_the_control_plane(self):
        old = set(self.servers("cp").values())
        self.control_plane["user_data"] = NEW_USER_DATA

        def is_joining():
            new = set(self.servers("cp").values()) - old
            return self.succeeds_on_any(new, "test", "-e", API_SERVER)

        with self.step("roll the control plane, with a kill"):
            self.kill_and_finish("roll", is_joining, roll_control_plane=True)
        assert not old & set(self.servers("cp").values())

    def lose_a_server_and_repair(self):
        with self.step("lose a control-plane server, and repair it"):
            self.cloud.delete_server(min(self.servers("cp")))
            self.run("provision")


def test_the_whole_life(boot, subtests):
    cloud = boot("digitalocean")
    file = cloud.cluster_file(kubernetes={"version": OLDER})
    file["slipway_groups"][0]["volumes"] = [ETCD_VOLUME]
    life = Life(cloud, file, subtests)
    cloud.kubectl("create", "secret", "generic", "card", "--from-literal=number=1234")

    def certificates():
        return {cloud.console(name, "cat", "/etc/kubernetes/pki/apiserver.crt") for name in life.servers("cp")}

    with life.writer, life.caller:
        with life.step("grow to three"):
            life.control_plane["count"] = 3
            life.run("provision")

        life.roll_the_control_plane()

        old = life.servers("workers")
        with life.step("roll the workers"):
            life.workers["user_data"] = NEW_USER_DATA
            life.run("roll")
        assert not set(old.values()) & set(life.servers("workers").values())

        with life.step("upgrade, with a kill"):
            file["slipway_kubernetes"]["version"] = NEWER
            control_plane = list(life.servers("cp"))
            life.kill_and_finish("upgrade", lambda: life.succeeds_on_any(control_plane, "grep", NEWER, API_SERVER))
        assert {node["status"]["nodeInfo"]["kubeletVersion"] for node in cloud.nodes().values()} == {f"v{NEWER}"}
        assert all(NEWER in cloud.console(name, "cat", API_SERVER) for name in control_plane)

        life.lose_a_server_and_repair()

        old_certificates, old_kubeconfig = certificates(), cloud.kubeconfig.read_text()
        with life.step("renew the certificates"):
            life.run("provision", renew_certificates=True)
        assert not old_certificates & certificates()
        assert cloud.kubeconfig.read_text() != old_kubeconfig

        with life.step("shrink to one"):
            life.control_plane["count"] = 1
            life.run("provision", shrink_control_plane=True)

    backup = {"backup_file": str(cloud.folder / "shop.backup"), "backup_password": "a long password for the test"}
    life.run("backup", **backup)
    for name in life.servers("cp"):
        cloud.delete_server(name)
    assert "restore.yml" in cloud.playbook("provision", life.file).output
    assert life.servers("cp") == {}
    life.kill_and_finish(
        "restore", lambda: life.succeeds_on_any(life.servers("cp"), "test", "-e", API_SERVER), confirm="shop", **backup
    )
    with subtests.test("the restored cluster has its members, its data and its Service"):
        life.check_members()
        assert life.writer.lost_writes() == []
        assert base64.b64decode(cloud.get("secret", "card")["data"]["number"]) == b"1234"
        wait_until(life.service_answers, "the Service to answer")
    with subtests.test("a second run changes nothing"):
        checks.second_run_changes_nothing(cloud, life.file)
    cloud.playbook("teardown", life.file | {"slipway_confirm": "shop"}).succeeded()
    assert cloud.snapshot() == {}


@pytest.mark.parametrize("provider", ["scaleway", "openstack"])
def test_a_roll_and_a_repair(boot, provider, subtests):
    """These servers have no volumes, so each successor joins before its predecessor leaves."""
    cloud = boot(provider)
    life = Life(cloud, cloud.cluster_file(control_plane=3, workers=1), subtests)
    with life.writer, life.caller:
        life.roll_the_control_plane()
        life.lose_a_server_and_repair()
