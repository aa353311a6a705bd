"""Addons, with the real helm and kubectl, a real API server and a small chart of our own."""

import base64
import hashlib
import json
import shutil
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import yaml
from kubernetes.client import ApiException, CustomObjectsApi

from ansible_collections.slipway.cloud.plugins.module_utils.model.errors import CloudError
from tests.charts.support import CREDENTIALS, cluster_on, path_with_programs, run_addons, serving, write_checksum
from tests.sandbox.kubernetes import program
from tests.support.commands import BIN, Command

CHART = Path(__file__).with_name("chart")
PASSWORD = "correct-horse-battery"
UNINITIALIZED = "node.cloudprovider.kubernetes.io/uninitialized"


def item(kind, name, api="v1", **more):
    return {"apiVersion": api, "kind": kind, "metadata": {"name": name}, **more}


def definition(kind):
    """A CustomResourceDefinition. The tests share one API server, so each uses a kind of its own."""
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
    names = {"kind": kind, "plural": f"{kind.lower()}s"}
    spec = {"group": "example.com", "scope": "Namespaced", "names": names, "versions": [version]}
    return item("CustomResourceDefinition", f"{kind.lower()}s.example.com", "apiextensions.k8s.io/v1", spec=spec)


def deployment(name, **container):
    labels = {"app": name}
    pod = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": name, "image": "none", **container}]}}
    return item("Deployment", name, "apps/v1", spec={"selector": {"matchLabels": labels}, "template": pod})


class Lab:
    """A cluster and a mirror."""

    def __init__(self, kube, folder, mirror):
        self.kube, self.folder, self.mirror = kube, folder, mirror

    def kubernetes(self, **keys):
        return {"version": "1.34.3", "pod_network": "none", "mirror": {"charts": self.mirror.url}, **keys}

    def run(self, *addons, check=False, timeout=30, **keys):
        kubernetes, cluster = self.kubernetes(addons=list(addons), **keys), cluster_on("digitalocean")
        result = run_addons(kubernetes, cluster, self.kube.kubeconfig, self.folder / "temporary", check, timeout)
        assert list((self.folder / "temporary").iterdir()) == []
        return result

    def applied(self, *addons, **keys):
        result = self.run(*addons, **keys)
        assert not result.get("failed"), result["msg"]
        return result["plan"]

    def helm(self, *arguments):
        command = [program("helm"), f"--kubeconfig={self.kube.kubeconfig}", *map(str, arguments)]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def publish(self, name, version):
        """Put the sample chart on the mirror under that name."""
        chart = shutil.copytree(CHART, self.folder / "charts" / name, dirs_exist_ok=True)
        (chart / "Chart.yaml").write_text(yaml.safe_dump({"apiVersion": "v2", "name": name, "version": version}))
        self.helm("package", chart, "--destination", self.folder / "mirror")
        write_checksum(file := self.folder / "mirror" / f"{name}-{version}.tgz")
        return file

    def data(self, name, namespace="default"):
        return self.kube.core.read_namespaced_config_map(name, namespace).data

    def values(self, name, namespace="default"):
        return json.loads(self.data(name, namespace)["values"])

    def stored(self):
        """The version of every Secret and ConfigMap, which changes with each write."""
        core = self.kube.core
        found = [*core.list_secret_for_all_namespaces().items, *core.list_config_map_for_all_namespaces().items]
        return {(one.metadata.namespace, one.metadata.name): one.metadata.resource_version for one in found}


@pytest.fixture
def lab(kube, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", path_with_programs())
    for name in ("mirror", "temporary"):
        (tmp_path / name).mkdir()
    with serving(tmp_path / "mirror") as mirror:
        lab = Lab(kube, tmp_path, mirror)
        before = lab.stored()
        yield lab
    for namespace, name in lab.stored().keys() - before.keys():
        for delete in (kube.core.delete_namespaced_secret, kube.core.delete_namespaced_config_map):
            with suppress(ApiException):
                delete(name, namespace)


def test_the_pod_network_and_addons_are_installed_once_and_then_follow_the_file(lab, subtests):
    lab.publish("flannel", "v0.28.9")
    chart = shutil.copytree(CHART, lab.folder / "web")
    text = "{{ not a template }} \N{ROCKET} $(HOME)"
    manifest = lab.folder / "settings.yml"
    manifest.write_text(yaml.safe_dump(item("ConfigMap", "settings", data={"text": text})))
    web = {"name": "web", "namespace": "shop", "chart": str(chart), "values": {"text": text, "old": 1}}
    settings = {"name": "settings", "namespace": "other", "manifest": str(manifest)}
    keys = {"pod_network": "flannel", "pod_cidr": "10.50.0.0/16"}

    with subtests.test("check mode lists what the run installs, and neither writes nor downloads"):
        before = lab.stored()
        predicted = lab.run(web, settings, check=True, **keys)
        assert (predicted["changed"], lab.stored(), lab.mirror.paths) == (True, before, [])
        lines = ["+ install addon flannel v0.28.9", "+ install addon web", "+ install addon settings"]
        assert lab.applied(web, settings, **keys) == predicted["plan"] == lines
        assert lab.values("flannel", "kube-flannel")["podCidr"] == "10.50.0.0/16"
        assert lab.values("web", "shop")["text"] == lab.data("settings", "other")["text"] == text

    with subtests.test("a second run neither writes nor downloads"):
        before, lab.mirror.paths[:] = lab.stored(), []
        assert lab.run(web, settings, **keys) == {"changed": False, "plan": [], "notices": []}
        assert (lab.stored(), lab.mirror.paths) == (before, [])

    with subtests.test("a new version, a removed value and a deleted object are applied"):
        lab.publish("flannel", "v0.29.0")
        lab.kube.core.delete_namespaced_config_map("settings", "other")
        lab.kube.core.patch_namespaced_config_map("web", "shop", {"data": {"values": "edited by hand"}})
        assert len(lab.applied({**web, "values": {}}, settings, pod_network_version="0.29.0", **keys)) == 3
        assert lab.data("flannel", "kube-flannel")["version"] == "v0.29.0"
        assert (lab.values("web", "shop"), lab.data("settings", "other")) == ({}, {"text": text})

    with subtests.test("what is taken out of the file stays, and so does a version that is not the pinned one"):
        result = lab.run(**keys)
        assert not result["changed"]
        assert [notice.split(",")[0] for notice in result["notices"]] == [
            "Addon flannel stays at version v0.29.0",
            "Addon settings is no longer in the cluster file",
            "Addon web is no longer in the cluster file",
        ]

    with subtests.test("another pod network is refused"), pytest.raises(CloudError, match="installed with flannel"):
        lab.run(pod_network="cilium")


def test_the_role_shows_no_secret_even_when_a_chart_prints_it(lab):
    variables = {
        "ansible_python_interpreter": sys.executable,
        "kubernetes_addons_kubeconfig": lab.kube.kubeconfig,
        "kubernetes_addons_cluster": {"cluster": "shop"},
        "kubernetes_addons_kubernetes": lab.kubernetes(
            addons=[
                {"name": "good", "chart": str(CHART), "values": {"password": PASSWORD, "word": "failed"}},
                {"name": "bad", "chart": str(CHART), "values": {"fail": PASSWORD}},
            ]
        ),
    }
    (lab.folder / "variables.json").write_text(json.dumps(variables))
    play = {"hosts": "localhost", "gather_facts": False, "roles": ["slipway.cloud.kubernetes_addons"]}
    (lab.folder / "play.yml").write_text(yaml.safe_dump([play]))
    arguments = [BIN / "ansible-playbook", lab.folder / "play.yml", f"-e@{lab.folder}/variables.json", "-vvvv", "-D"]

    run = Command(arguments, {}, lab.folder).wait()

    assert run.rc == 2, run.output
    assert run.result["msg"].startswith("Addon bad: helm upgrade failed. The output ends with:")
    assert "cannot use ******** or ********" in run.result["msg"]
    assert run.result["plan"] == ["+ install addon good"]
    assert PASSWORD not in run.output
    assert base64.b64encode(PASSWORD.encode()).decode() not in run.output
    assert lab.values("good")["password"] == PASSWORD


@pytest.mark.parametrize("revision", [1, pytest.param(2, marks=pytest.mark.soak)])
def test_a_release_that_a_killed_run_left_pending_is_finished(lab, revision):
    addon = {"name": "web", "chart": str(CHART)}
    if revision == 2:
        lab.applied(addon)
    # No Job ever ends here, so Helm waits for the hook until it is killed.
    pod = {"spec": {"restartPolicy": "Never", "containers": [{"name": "hook", "image": "none"}]}}
    hook = item("Job", f"hook-{revision}", "batch/v1", spec={"template": pod})
    hook["metadata"]["annotations"] = {"helm.sh/hook": "post-install,post-upgrade"}
    values = {"objects": [hook], "password": PASSWORD}
    run = threading.Thread(target=lab.run, args=[{**addon, "values": values}])
    run.start()
    while run.is_alive() and not (("default", "web") in lab.stored() and lab.values("web") == values):
        time.sleep(0.05)
    [helm] = [child for child in psutil.Process().children() if child.name() == "helm"]
    assert PASSWORD not in " ".join(helm.cmdline())
    files = [file for file in (lab.folder / "temporary").rglob("*") if file.is_file()]
    assert not any(PASSWORD.encode() in file.read_bytes() for file in files)
    helm.kill()
    run.join()
    assert json.loads(lab.helm("status", "web", "-o=json"))["info"]["status"].startswith("pending")

    assert lab.applied(addon) == ["~ update addon web: an earlier run did not finish it"]
    assert json.loads(lab.helm("status", "web", "-o=json"))["info"]["status"] == "deployed"
    assert lab.values("web") == {}


def test_a_download_that_is_missing_or_does_not_match_its_checksum_is_not_installed(lab):
    before = lab.stored()
    assert "cilium-1.19.6.tgz answered with HTTP status 404" in lab.run(pod_network="cilium")["msg"]
    with lab.publish("cilium", "1.19.6").open("ab") as file:
        file.write(b"\0")
    assert "cilium-1.19.6.tgz.sha256 does not list that" in lab.run(pod_network="cilium")["msg"]
    url = f"{lab.mirror.url}/cilium-1.19.6.tgz?token={PASSWORD}"
    message = lab.run({"name": "web", "chart": url, "sha256": "0" * 64})["msg"]
    assert message.startswith(f"Addon web: the SHA-256 checksum of {lab.mirror.url}/cilium-1.19.6.tgz is ")
    assert PASSWORD not in message
    assert lab.stored() == before


@pytest.mark.soak
def test_an_addon_can_use_a_kind_that_it_or_an_earlier_addon_defines(lab):
    manifest = yaml.safe_dump_all([item("Widget", "first", "example.com/v1"), definition("Widget")])
    chart = {"name": "web", "chart": str(CHART), "values": {"objects": [item("Widget", "second", "example.com/v1")]}}
    lab.applied({"name": "widgets", "manifest": manifest}, chart)
    found = CustomObjectsApi(lab.kube.client).list_namespaced_custom_object("example.com", "v1", "default", "widgets")
    assert [widget["metadata"]["name"] for widget in found["items"]] == ["first", "second"]


@pytest.mark.soak
def test_addons_share_a_namespace_and_a_deleted_addon_is_forgotten(lab):
    namespace = {**item("Namespace", "shared"), "metadata": {"name": "shared", "labels": {"team": "shop"}}}
    first = {"name": "first", "namespace": "shared", "manifest": yaml.safe_dump(namespace)}
    second = {"name": "second", "namespace": "shared", "manifest": yaml.safe_dump(item("ConfigMap", "second"))}
    lab.applied(first, second)
    assert lab.kube.core.read_namespace("shared").metadata.labels["team"] == "shop"
    assert len(lab.run(first)["notices"]) == 1
    lab.kube.core.delete_namespaced_config_map("second", "shared")
    assert lab.run(first) == {"changed": False, "plan": [], "notices": []}


def test_a_controllers_manifest_gets_the_settings_and_must_initialize_the_nodes(lab):
    name = "digitalocean-cloud-controller-manager"
    file = lab.folder / "mirror" / f"{name}-v0.1.64.yaml"
    own = [{"name": "KEPT", "value": "1"}, {"name": "DO_CLUSTER_ID", "value": "replaced"}]
    file.write_text(yaml.safe_dump(deployment(name, env=own, args=["--first"])))
    write_checksum(file)
    taints = [{"key": UNINITIALIZED, "value": "true", "effect": "NoSchedule"}]
    lab.kube.core.create_node({"metadata": {"name": "shop-cp-1"}, "spec": {"taints": taints}})
    controller = {"credentials": CREDENTIALS["digitalocean"], "csi": False, "values": {"args": ["--second"]}}

    assert "has not initialized the Nodes shop-cp-1" in lab.run(cloud_controller=controller, timeout=1)["msg"]
    [container] = lab.kube.apps.read_namespaced_deployment(name, "kube-system").spec.template.spec.containers
    assert container.args == ["--first", "--second"]
    assert {variable.name: variable.value for variable in container.env} == {
        "KEPT": "1",
        "DO_CLUSTER_ID": "shop:eu",
        "DO_CLUSTER_VPC_ID": "network-id",
        "DEFAULT_LB_TYPE": "REGIONAL",
    }
    secret = lab.kube.core.read_namespaced_secret("digitalocean", "kube-system")
    assert base64.b64decode(secret.data["access-token"]).decode() == CREDENTIALS["digitalocean"]["api_token"]
    assert not secret.metadata.annotations

    lab.kube.core.patch_node("shop-cp-1", [{"op": "remove", "path": "/spec/taints"}])
    assert lab.applied(cloud_controller=controller) == [f"~ update addon {name}: an earlier run did not finish it"]


@pytest.mark.soak
def test_every_kind_of_source_is_installed_and_a_chart_without_a_version_keeps_the_one_that_runs(lab):
    archive, url = lab.publish("sample", "1.0.0"), lab.mirror.url
    lab.helm("repo", "index", archive.parent)
    (folder := lab.folder / "manifests").mkdir()
    for name, file in {"one": folder / "a.json", "two": folder / "b.yml", "url": archive.with_name("c.yaml")}.items():
        file.write_text(json.dumps(item("ConfigMap", name, data={"name": name})))
    addons = [
        {"name": "repository", "chart": "sample", "repository": url},
        {"name": "mirrored", "chart": "sample", "version": "1.0.0"},
        {"name": "downloaded", "chart": f"{url}/{archive.name}"},
        {"name": "archive", "chart": str(archive), "wait": True},
        {"name": "folder", "manifest": str(folder)},
        {"name": "url", "manifest": f"{url}/c.yaml", "sha256": hashlib.sha256(file.read_bytes()).hexdigest()},
    ]
    assert len(lab.applied(*addons)) == 6
    assert {lab.data(addon["name"])["version"] for addon in addons[:4]} == {"1.0.0"}
    assert all(lab.data(name) == {"name": name} for name in ("one", "two", "url"))
    assert lab.applied(*addons) == []

    lab.publish("sample", "2.0.0")
    lab.helm("repo", "index", archive.parent)
    lab.applied({**addons[0], "values": {"new": 1}})
    assert lab.data("repository") == {"version": "1.0.0", "values": '{"new":1}'}
    lab.applied({**addons[0], "version": "2.0.0"})
    assert lab.data("repository")["version"] == "2.0.0"


@pytest.mark.soak
def test_an_addon_waits_for_a_kind_that_an_operator_defines_later(lab):
    def define_later():
        while ("default", "operator") not in lab.stored():
            time.sleep(0.1)
        time.sleep(3)
        command = [program("kubectl"), f"--kubeconfig={lab.kube.kubeconfig}", "create", "-f-"]
        subprocess.run(command, input=json.dumps(definition("Gadget")), text=True, check=True)

    threading.Thread(target=define_later, daemon=True).start()
    gadget = {"name": "gadget", "manifest": json.dumps(item("Gadget", "first", "example.com/v1"))}
    assert len(lab.applied({"name": "operator", "chart": str(CHART)}, gadget)) == 2


@pytest.mark.soak
def test_a_manifest_fails_on_a_misspelt_field_and_on_a_workload_that_it_waits_for(lab):
    misspelt = yaml.safe_dump(item("Secret", "login", stringData={"password": [PASSWORD]}, tpye="Opaque"))
    message = lab.run({"name": "login", "manifest": misspelt})["msg"]
    assert message.startswith("Addon login: kubectl apply failed.")
    assert PASSWORD not in message
    never_ready = {"name": "web", "manifest": yaml.safe_dump(deployment("web")), "wait": True}
    assert lab.run(never_ready, timeout=1)["msg"].startswith("Addon web: kubectl rollout failed.")
