"""The smallest cluster that has every kind of write, and the three runs of its life, in this process."""

import difflib
import json
import threading

from tests.support import flows, shapes
from tests.support.cloud import ADMIN_RANGE
from tests.support.leftovers import plant_balancer
from tests.support.leftovers_flow import run_teardown

HISTORY = {"last_detached_at"}  # a time, which a volume has only if a half-built server was replaced


class Life:
    steps = ("provision", "scale_down", "teardown")

    def __init__(self, cloud, timeout=300):
        self.cloud, self.timeout = cloud, timeout
        self.zone = cloud.provide_dns_zone()
        self.empty = cloud.snapshot()

    def groups(self, workers=1):
        cloud = self.cloud
        return [
            cloud.group("cp", "control_plane", volumes=[{"name": "etcd", "size_gb": 1}], user_data="#cloud-config\n"),
            cloud.group("workers", count=workers, public_ip=True, tags=["blue"]),
        ]

    def file(self, workers=1):
        cloud, groups = self.cloud, self.groups(workers)
        api = {"allowed_cidrs": [ADMIN_RANGE], "dns_name": f"api.{self.zone}", "dns_zone": self.zone}
        return cloud.cluster_file(groups=groups, network={"cidr": "10.6.0.0/24"}, api=api, timeout=self.timeout)

    def provision(self):
        return flows.provision(self.cloud, self.file(), as_planned=False)

    def scale_down(self):
        return flows.provision(self.cloud, self.file(workers=0), as_planned=False)

    def plant_leftover(self):
        # Nothing shows whether Scaleway's controller allocated an address, so teardown would rightly keep it.
        plant_balancer(self.cloud, "shop", public=self.cloud.provider != "scaleway")

    def teardown(self):
        run_teardown(self.cloud, stop_after="cluster_teardown", timeout=self.timeout)

    def shape(self):
        self.cloud.wait_for_balancers()
        return shapes.stable(self.cloud.shape(), HISTORY)

    def assert_shape(self, expected):
        assert_same(self.shape(), expected)

    def assert_empty(self):
        assert_same(self.cloud.snapshot(), self.empty)


def assert_same(found, expected):
    """With a short difference: pytest's own drowns it."""
    lines = (json.dumps(one, indent=1, sort_keys=True).splitlines() for one in (expected, found))
    if difference := list(difflib.unified_diff(*lines, "expected", "found", lineterm="", n=2)):
        raise AssertionError("\n".join(difference[:60]))


def join_the_runs_threads():
    for thread in threading.enumerate():
        if thread.name.startswith("ThreadPoolExecutor"):
            thread.join(60)
            assert not thread.is_alive(), "A thread outlived its run"
