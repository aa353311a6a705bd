"""Look at a cluster and use it with kubectl, without the collection's code."""

import json
import subprocess
import time

from tests.live.own import Failed

WAIT_SECONDS = 900  # a cloud can take minutes to create a load balancer
POLL_SECONDS = 3
# The second file is larger than a packet, so that a wrong MTU of the pod network is noticed.
LARGE_BYTES = 100_000
WEB_SERVER = (
    "trap exit TERM; mkdir -p /tmp/web; hostname >/tmp/web/index.html; "
    f"head -c {LARGE_BYTES} /dev/zero >/tmp/web/large; httpd -f -p 8080 -h /tmp/web & wait"
)


def manifest(kind, name, spec):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "labels": {"app": name}}, "spec": spec}


def web_pod(name, image, node=None, claim=None):
    """A pod that answers with its name. With `claim`, it has that volume at /data."""
    container = {"name": "web", "image": image, "command": ["sh", "-c", WEB_SERVER]}
    spec = {"containers": [container], **({"nodeName": node} if node else {})}
    if claim:
        container["volumeMounts"] = [{"name": "data", "mountPath": "/data"}]
        spec["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]
    return manifest("Pod", name, spec)


def service(name, kind="ClusterIP"):
    """The Service of the pod with the same name."""
    return manifest(
        "Service", name, {"type": kind, "selector": {"app": name}, "ports": [{"port": 80, "targetPort": 8080}]}
    )


def volume_claim(name, size_gb):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": f"{size_gb}Gi"}}}
    return manifest("PersistentVolumeClaim", name, spec)


def eventually(step):
    """Repeat a step until it no longer raises Failed, and return its result."""
    deadline = time.monotonic() + WAIT_SECONDS
    while True:
        try:
            return step()
        except Failed as error:
            if time.monotonic() > deadline:
                raise Failed(f"{error}\nThis was tried for {WAIT_SECONDS} seconds.") from None
        time.sleep(POLL_SECONDS)


class Kubectl:
    """It always names the kubeconfig, so it cannot reach another of the user's clusters."""

    def __init__(self, kubeconfig, folder):
        self._command = ("kubectl", f"--kubeconfig={kubeconfig}", f"--cache-dir={folder / 'kubectl'}")

    def run(self, *arguments, stdin=""):
        what = f"kubectl {' '.join(arguments)}"
        command = [*self._command, *arguments]
        try:
            done = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=120, check=False)
        except subprocess.TimeoutExpired:
            raise Failed(f"{what} did not end. Check that ALLOWED_CIDR has this machine's public address.") from None
        if done.returncode:
            raise Failed(f"{what} failed: {done.stderr.strip()}")
        return done.stdout

    def get(self, *arguments):
        return json.loads(self.run("get", "--output=json", *arguments))

    def apply(self, *objects):
        """A new cluster refuses pods until it has made its default service account."""
        listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        eventually(lambda: self.run("apply", "--filename=-", stdin=listed))

    def shell(self, pod, script):
        return self.run("exec", pod, "--", "sh", "-c", script).strip()

    def ready_nodes(self):
        """The version of each Ready node's kubelet, by the node's name."""
        return {
            node["metadata"]["name"]: node["status"]["nodeInfo"]["kubeletVersion"].removeprefix("v")
            for node in self.get("nodes")["items"]
            if any((state["type"], state["status"]) == ("Ready", "True") for state in node["status"]["conditions"])
        }

    def overview(self):
        """The Nodes, the pods and the warnings. The cluster is deleted after a failure, so nobody can look later."""
        everywhere = ("--all-namespaces", "--request-timeout=10s")
        try:
            objects = self.run("get", "nodes,pods,services,persistentvolumeclaims", "--output=wide", *everywhere)
            return objects + self.run("get", "events", "--field-selector=type=Warning", *everywhere)
        except Failed as error:
            return str(error)
