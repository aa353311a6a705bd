"""A provisioned cluster with a real API server, and a thread that plays its kubelets."""

import json
import threading
from contextlib import suppress

from kubernetes.client import ApiException

from tests.support import flows
from tests.support.cloud import only, wait_until
from tests.support.commands import run_module
from tests.support.comparing_plans import assert_as_planned
from tests.support.roles import module_calls

PROVIDER_IDS = {
    "openstack": "openstack:///{id}",
    "digitalocean": "digitalocean://{id}",
    "scaleway": "scaleway://instance/{zone}/{id}",
}
LAST_EVENT = "end-of-the-count"


def conditions(ready):
    return {"conditions": [{"type": "Ready", "status": str(ready)}]}


def is_available(node):
    ready = any(one["status"] == "True" for one in node["status"].get("conditions", ()))
    return ready and not node["spec"].get("unschedulable")


def without_tags(plan):
    """Leave out unused tags, since a new server may use one again before it is deleted."""
    return [entry for entry in plan if entry["kind"] != "note"]


def gist(plan):
    return flows.gist(without_tags(plan))


class Cluster:
    def __init__(self, cloud, kube, file):
        self.cloud, self.kube, self.file = cloud, kube, file
        self.boots = True  # whether new servers get Ready
        self.most_workers = 0
        self._registered, self._errors = {}, []
        self._stopping, self._turn = threading.Event(), threading.Lock()
        self._kubelets = threading.Thread(target=self._play_kubelets, daemon=True)

    def started(self):
        self.provision()
        self.register()
        self._kubelets.start()
        return self

    def stop_kubelets(self):
        self._stopping.set()
        if self._kubelets.is_alive():
            self._kubelets.join()
        assert self._errors == []

    def _play_kubelets(self):
        while not self._stopping.wait(0.2 if self.cloud.simulator else 2):
            try:
                self.register()
            except Exception as error:
                self._errors.append(error)

    def register(self):
        """A running server registers once, and its Node stops being Ready when it stops running."""
        with self._turn:
            servers = self.cloud.servers()
            self.most_workers = max(self.most_workers, sum("-workers-" in one["name"] for one in servers))
            running = {one["id"]: one for one in servers if one["status"] == "active" and one["private_ip"]}
            nodes = {node["metadata"]["uid"]: name for name, node in self.nodes().items()}
            for server_id, uid in self._registered.items():
                if server_id not in running and uid in nodes:
                    with suppress(ApiException):  # deleted meanwhile
                        self.set_ready(nodes[uid], False)
            for server_id, server in running.items():
                if server_id not in self._registered and server["name"] not in nodes.values():
                    provider_id = PROVIDER_IDS[self.cloud.provider].format(**server)
                    node = self.add_node(server["name"], provider_id, server["private_ip"], self.boots)
                    self._registered[server_id] = node.metadata.uid

    # Kubernetes

    def add_node(self, name, provider_id, address, ready=True):
        status = {**conditions(ready), "addresses": [{"type": "InternalIP", "address": address}]}
        node = {"metadata": {"name": name}, "spec": {"providerID": provider_id}, "status": status}
        return self.kube.core.create_node(node)

    def set_ready(self, name, ready):
        self.kube.core.patch_node_status(name, {"status": conditions(ready)})

    def _get(self, path, **params):
        return self.kube._request("GET", path, params=params)

    def nodes(self):
        return {node["metadata"]["name"]: node for node in self._get("/api/v1/nodes").json()["items"]}

    def cordoned(self):
        return sorted(name for name, node in self.nodes().items() if node["spec"].get("unschedulable"))

    def add_pod(self, name, node, **metadata):
        spec = {"nodeName": node, "terminationGracePeriodSeconds": 0, "containers": [{"name": "app", "image": "app"}]}
        self.kube.core.create_namespaced_pod("default", {"metadata": {"name": name, **metadata}, "spec": spec})
        self.kube.core.patch_namespaced_pod_status(
            name, "default", {"status": {"phase": "Running", **conditions(True)}}
        )

    def pods(self):
        return sorted(pod["metadata"]["name"] for pod in self._get("/api/v1/pods").json()["items"])

    def add_guarded_pod(self, node):
        """The pod `ledger`, whose budget `keep-ledger` allows no eviction."""
        self.add_pod("ledger", node, labels={"app": "ledger"})
        budget = {"metadata": {"name": "keep-ledger"}, "spec": {"minAvailable": 1}}
        budget["spec"]["selector"] = {"matchLabels": {"app": "ledger"}}
        self.kube.policy.create_namespaced_pod_disruption_budget("default", budget)
        status = {
            "observedGeneration": 1,
            "disruptionsAllowed": 0,
            "currentHealthy": 1,
            "desiredHealthy": 1,
            "expectedPods": 1,
        }
        self.kube.policy.patch_namespaced_pod_disruption_budget_status("keep-ledger", "default", {"status": status})

    def lift_budget(self):
        self.kube.policy.delete_namespaced_pod_disruption_budget("keep-ledger", "default")

    def count_available(self, group="workers"):
        """Returns a function that gives the fewest Ready and schedulable Nodes since now, from every event."""
        listed, counts = self._get("/api/v1/nodes").json(), []
        nodes = {node["metadata"]["name"]: node for node in listed["items"]}
        query = {"watch": "true", "resourceVersion": listed["metadata"]["resourceVersion"]}
        events = self.kube._session.get(f"{self.kube.url}/api/v1/nodes", params=query, stream=True)

        def follow():
            with events:
                for event in map(json.loads, events.iter_lines()):
                    name = event["object"]["metadata"]["name"]
                    if name == LAST_EVENT:
                        counts.append(None)
                        return
                    nodes[name] = event["object"]
                    if event["type"] == "DELETED":
                        del nodes[name]
                    counts.append(sum(is_available(node) for name, node in nodes.items() if f"-{group}-" in name))

        def fewest():
            self.kube.core.create_node({"metadata": {"name": LAST_EVENT}})
            wait_until(lambda: counts[-1:] == [None], "the watch to catch up")
            self.kube.core.delete_node(LAST_EVENT)
            return min(counts[:-1])

        threading.Thread(target=follow, daemon=True).start()
        return fewest

    # The cloud

    def change(self, group="workers", **settings):
        only(self.file["slipway_groups"], name=group).update(settings)

    def members(self, group="workers"):
        return {one["name"]: one["id"] for one in self.cloud.servers() if f"-{group}-" in one["name"]}

    def provision(self):
        return flows.provision(self.cloud, self.file)

    def attempt(self, module, **options):
        return run_module(
            module, {"provider": self.cloud.provider, "region": self.cloud.region, **options}, self.cloud.env
        )

    def roll(self, **settings):
        """The role's module calls in this process. Returns what was done, and the failure's message if any."""
        file = {**self.file, **{f"slipway_{key}": value for key, value in settings.items()}}
        planned, done = flows.plan(self.cloud, file, "roll"), []
        for call in module_calls("roll", file, planned):
            result = self.attempt(call.module, **call.options)
            done += result["plan"]
            if result.get("failed"):
                return done, result["msg"]
        assert_as_planned(without_tags(done), without_tags(planned["plan"]))
        return done, None

    def rolled(self, **settings):
        done, failure = self.roll(**settings)
        assert failure is None
        return done

    def refusal(self, **settings):
        file = {**self.file, **{f"slipway_{key}": value for key, value in settings.items()}}
        return flows.refused(self.cloud, "cluster_plan", cluster_file=file, goal="roll")

    def assert_settled(self):
        """Each server has its Node, available; the API's balancer has the control plane; no playbook has work left."""
        servers = self.cloud.servers()
        assert {server["status"] for server in servers} == {"active"}
        wait_until(lambda: len(self.nodes()) >= len(servers), "the Nodes")
        nodes = self.nodes()
        assert {name: node["spec"]["providerID"] for name, node in nodes.items()} == {
            server["name"]: PROVIDER_IDS[self.cloud.provider].format(**server) for server in servers
        }
        assert all(map(is_available, nodes.values()))
        control_plane = sorted(server["private_ip"] for server in servers if "-cp-" in server["name"])
        assert self.cloud.balancer("shop-api")["backends"] == control_plane
        planned = flows.plan(self.cloud, self.file)
        assert planned["plan"] == []
        assert not [text for text in planned["warnings"] if "roll" in text]

    def census(self):
        return {kind: len(items) for kind, items in self.cloud.snapshot().items()}
