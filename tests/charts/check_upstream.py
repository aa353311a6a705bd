"""Renders upstream's charts and manifests with our values. `make check-charts CHARTS=FOLDER` runs it.

The folder has the files under the names that they have on a mirror. docs/reference/addons.md lists them.
"""

import base64
import configparser
import hashlib
import json
import os
import shutil
import warnings
from copy import deepcopy
from pathlib import Path

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.installation.addons.plan import step_of
from ansible_collections.slipway.cloud.plugins.module_utils.installation.addons.pod_networks import VERSIONS
from ansible_collections.slipway.cloud.plugins.module_utils.installation.addons.releases import controllers_of, releases
from ansible_collections.slipway.cloud.plugins.module_utils.model.addons import ClusterFacts
from ansible_collections.slipway.cloud.plugins.module_utils.on_server.addons.install import Installer
from ansible_collections.slipway.cloud.plugins.module_utils.on_server.addons.programs import AddonError, Programs
from ansible_collections.slipway.cloud.plugins.module_utils.on_server.nodes.system_pods import POD_NETWORK_SELECTORS
from ansible_collections.slipway.cloud.plugins.module_utils.options.kubernetes import read_kubernetes
from tests.charts.support import CREDENTIALS, cluster_on, path_with_programs, run_addons, serving, write_checksum
from tests.sandbox import kubernetes

NEWEST = max(controllers_of("openstack").controller.versions)
CASES = [
    *(pytest.param("openstack", {"pod_network": name}, id=name) for name in VERSIONS),
    *(
        pytest.param(
            provider,
            {"version": f"1.{minor}.0", "cloud_controller": {"credentials": credentials}},
            id=f"{provider}-1.{minor}",
        )
        for provider, credentials in CREDENTIALS.items()
        for minor in controllers_of(provider).controller.versions
    ),
    pytest.param(
        "digitalocean",
        {"cloud_controller": {"credentials": CREDENTIALS["digitalocean"], "version": "v0.1.68", "csi": False}},
        id="digitalocean-private-droplets",
    ),
]


@pytest.fixture(scope="module")
def mirror(tmp_path_factory):
    given = os.environ.get("CHARTS") or pytest.fail("Name the folder: make check-charts CHARTS=FOLDER")
    folder = tmp_path_factory.mktemp("mirror")
    for file in [*Path(given).glob("*.tgz"), *Path(given).glob("*.yaml")]:
        write_checksum(Path(shutil.copy(file, folder)))
    with serving(folder) as server:
        server.folder = folder
        yield server


@pytest.fixture
def new_cluster(tmp_path, monkeypatch):
    """An API server of its own, because the versions of one program define the same objects."""
    monkeypatch.setenv("PATH", path_with_programs())
    with kubernetes.running(tmp_path, {"allow-privileged": "true"}) as kube:
        yield kube


@pytest.mark.parametrize(("provider", "keys"), CASES)
def test_upstream(provider, keys, mirror, new_cluster, tmp_path, subtests):
    file = {"version": f"1.{NEWEST}.0", "pod_network": "none", "pod_cidr": "10.50.0.0/16", **keys}
    cluster = cluster_on(provider, driver="ovn")
    compare_with_pinned_checksums(releases(read_kubernetes(file), ClusterFacts.of(cluster), {}, {}), mirror.folder)
    file["mirror"] = {"charts": mirror.url}
    spec = read_kubernetes(file)
    installer = Installer(Programs(new_cluster.kubeconfig, str(tmp_path), 60))

    installed = run_addons(file, cluster, new_cluster.kubeconfig, tmp_path)
    assert not installed.get("failed"), installed["msg"]
    assert not run_addons(file, cluster, new_cluster.kubeconfig, tmp_path)["changed"]

    for release in releases(spec, ClusterFacts.of(cluster), {}, {}):
        step = json.loads(json.dumps(step_of(release, spec)))
        found = Objects([*step["objects"], *installer.render(step)])
        with subtests.test(f"{release.name}: the API server knows every field"):
            try:
                installer.programs.apply(found, "check", "--dry-run=server")
            except AddonError as error:
                pytest.fail(error.output)
        with subtests.test(f"{release.name}: the chart reads each of our values"):
            assert unread_values(installer, step) == []
        with subtests.test(f"{release.name}: the objects have our settings"):
            EXPECTATIONS[release.name](found, release)
            assert found.missing_secrets() <= SECRETS_OF_OTHERS.get(release.name, set())


def test_a_misspelt_value_is_noticed(mirror, new_cluster, tmp_path):
    values = {"podCIDR": "10.1.0.0/16", "flannel": {"backendport": 1}}
    spec = read_kubernetes({"version": "1.34.3", "pod_network_values": values, "mirror": {"charts": mirror.url}})
    [release] = releases(spec, ClusterFacts.of(cluster_on("openstack")), {}, {})
    installer = Installer(Programs(new_cluster.kubeconfig, str(tmp_path), 60))
    assert unread_values(installer, step_of(release, spec)) == ["flannel.backendport", "podCIDR"]


def compare_with_pinned_checksums(wanted, folder):
    for source in (source for release in wanted for source in (release.chart, *release.manifests) if source):
        file = folder / source.mirror_name
        assert file.exists(), f"The folder lacks {source.mirror_name}, which is published as {source.url}"
        if source.sha256 not in ("", hashlib.sha256(file.read_bytes()).hexdigest()):
            # `helm package` gives another checksum each time, so a chart that was packed from its source differs.
            assert file.suffix == ".tgz", f"{file.name} does not have the pinned checksum"
            warnings.warn(f"{file.name} is not the published archive, so its pinned checksum is unproven", stacklevel=1)


def unread_values(installer, step):
    """The values that can be changed without any effect on what the chart renders."""
    if not step["chart"]:
        return []

    def rendered(values):
        found = installer.render({**step, "values": values})
        return {json.dumps(item, sort_keys=True) for item in found}

    def changed(values, path):
        result = parent = deepcopy(values)
        for name in path[:-1]:
            parent = parent[name]
        parent[path[-1]] = another(parent[path[-1]])
        return result

    stable = rendered(step["values"]) & rendered(step["values"])  # a chart may generate keys
    unread = []
    for path in leaves(step["values"]):
        try:
            if stable <= rendered(changed(step["values"], path)):
                unread.append(".".join(path))
        except AddonError as error:
            if path[-1].lower() not in error.output.lower():  # the chart knows a value if it refuses it by name
                raise AssertionError(f"{path}: {error.output}") from None
    return unread


def leaves(values, path=()):
    for name, value in values.items():
        yield from leaves(value, (*path, name)) if isinstance(value, dict) else [(*path, name)]


def another(value):
    if isinstance(value, list):
        return [*value, *value[:1]] if value else [{"name": "another"}]
    if isinstance(value, bool):
        return not value
    return value + (1 if isinstance(value, int) else "x")


class Objects(list):
    def one(self, kind, name=""):
        [found] = [item for item in self if item["kind"] == kind and item["metadata"]["name"].endswith(name)]
        return found

    def pod(self, kind, name=""):
        return self.one(kind, name)["spec"]["template"]["spec"]

    def default_storage_classes(self):
        annotations = [item["metadata"].get("annotations") or {} for item in self if item["kind"] == "StorageClass"]
        return sum(one.get("storageclass.kubernetes.io/is-default-class") == "true" for one in annotations)

    def missing_secrets(self):
        """The Secrets that pods need and that are not among the objects."""

        def needed(value):
            if isinstance(value, dict):
                for key in ("secret", "secretRef", "secretKeyRef"):
                    if isinstance(value.get(key), dict) and not value[key].get("optional"):
                        yield value[key].get("secretName") or value[key]["name"]
            for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
                yield from needed(item)

        pods = [item["spec"]["template"] for item in self if item["kind"] in ("Deployment", "DaemonSet", "StatefulSet")]
        return set(needed(pods)) - {item["metadata"]["name"] for item in self if item["kind"] == "Secret"}


def container(pod, name):
    [found] = [one for one in pod["containers"] if one["name"] == name]
    return {**found, "env": {variable["name"]: variable.get("value") for variable in found.get("env", ())}}


def tolerates(pod, *keys):
    """Whether the pod can be scheduled on a Node that has all these taints, with the effect NoSchedule."""
    matching = [one for one in pod.get("tolerations") or () if one.get("effect") in (None, "NoSchedule")]
    return all(any(one.get("key") in (None, key) for one in matching) for key in keys)


CONTROL_PLANE = "node-role.kubernetes.io/control-plane"
NEW_NODE = (CONTROL_PLANE, "node.kubernetes.io/not-ready", "node.cloudprovider.kubernetes.io/uninitialized")


def assert_starts_on_a_new_cluster(pod):
    assert pod["hostNetwork"]
    assert pod.get("dnsPolicy") != "ClusterFirstWithHostNet"  # the cluster's DNS does not run yet
    assert tolerates(pod, *NEW_NODE)


def assert_is_controller(found, kind, release):
    assert_starts_on_a_new_cluster(found.pod(kind))
    label, value = release.controller_selector.split("=")
    assert found.one(kind)["spec"]["template"]["metadata"]["labels"][label] == value


def assert_is_found_by_its_label(daemon_set, pod_network):
    label, value = POD_NETWORK_SELECTORS[pod_network].split("=")
    assert daemon_set["spec"]["template"]["metadata"]["labels"][label] == value


def flannel(found, release):
    assert_is_found_by_its_label(found.one("DaemonSet"), "flannel")
    settings = json.loads(found.one("ConfigMap")["data"]["net-conf.json"])
    assert settings == {"Network": "10.50.0.0/16", "Backend": {"Type": "vxlan", "Port": 8472}}
    command = container(found.pod("DaemonSet"), "kube-flannel")["command"]
    assert {"--ip-masq", "--kube-subnet-mgr", r"--iface-regex=^10\.6\.(0|1|2|3)\.[0-9]+$"} <= set(command)
    assert_starts_on_a_new_cluster(found.pod("DaemonSet"))


def cilium(found, release):
    assert_is_found_by_its_label(found.one("DaemonSet", "cilium"), "cilium")
    expected = {"ipam": "kubernetes", "routing-mode": "tunnel", "tunnel-protocol": "vxlan", "tunnel-port": "8472"}
    assert expected.items() <= found.one("ConfigMap", "cilium-config")["data"].items()
    api = {"KUBERNETES_SERVICE_HOST": "10.6.0.7", "KUBERNETES_SERVICE_PORT": "443"}
    assert api.items() <= container(found.pod("DaemonSet", "cilium"), "cilium-agent")["env"].items()
    assert found.one("Deployment")["spec"]["replicas"] == 1
    assert_starts_on_a_new_cluster(found.pod("DaemonSet", "cilium"))
    assert_starts_on_a_new_cluster(found.pod("Deployment"))


def openstack_controller(found, release):
    assert_is_controller(found, "DaemonSet", release)
    pod = found.pod("DaemonSet")
    program = container(pod, release.name)
    assert ("--cluster-name=$(CLUSTER_NAME)" in program["args"], program["env"]["CLUSTER_NAME"]) == (True, "shop.eu")
    assert not any("hostPath" in volume for volume in pod["volumes"])
    config = configparser.ConfigParser()
    config.read_string(base64.b64decode(found.one("Secret", "cloud-config")["data"]["cloud.conf"]).decode())
    sections = {name: {key: json.loads(value) for key, value in config[name].items()} for name in config.sections()}
    assert sections["Global"] == {
        "auth-url": "https://keystone.example.com/v3",
        "application-credential-id": "credential-id",
        "application-credential-secret": 'the "controller" secret',
        "region": "RegionOne",
        "ca-file": "/etc/cloud-ca-cert/ca.crt",
    }
    assert sections["LoadBalancer"] == {
        "subnet-id": "subnet-id",
        "floating-network-id": "external-id",
        "lb-provider": "ovn",
        "lb-method": "SOURCE_IP_PORT",
        "manage-security-groups": "true",
    }
    assert "/etc/cloud-ca-cert" in {mount["mountPath"] for mount in program["volumeMounts"]}


def openstack_csi(found, release):
    program = container(found.pod("Deployment"), "cinder-csi-plugin")
    assert ("--cluster=$(CLUSTER_NAME)" in program["args"], program["env"]["CLUSTER_NAME"]) == (True, "shop.eu")
    for pod in (found.pod("Deployment"), found.pod("DaemonSet")):
        program = container(pod, "cinder-csi-plugin")
        mounts = {mount["mountPath"]: mount["name"] for mount in program["volumeMounts"]}
        assert mounts[program["env"]["CLOUD_CONFIG"].removesuffix("/cloud.conf")] == "cloud-config"
        assert mounts["/etc/cloud-ca-cert"] == "cloud-ca-cert"
    assert_is_csi_driver(found, found.pod("Deployment"))


def assert_is_csi_driver(found, controller_pod):
    assert found.default_storage_classes() == 1
    assert tolerates(controller_pod, CONTROL_PLANE)
    assert tolerates(found.pod("DaemonSet"), "any-taint")


def digitalocean_controller(found, release):
    assert_is_controller(found, "Deployment", release)
    program = container(found.pod("Deployment"), release.name)
    expected = {"DO_CLUSTER_ID": "shop:eu", "DO_CLUSTER_VPC_ID": "network-id", "DEFAULT_LB_TYPE": "REGIONAL"}
    assert program["env"] == {**expected, "DO_ACCESS_TOKEN": None}
    assert program["image"].endswith(f":{release.version}")


def digitalocean_csi(found, release):
    pod = found.pod("StatefulSet", "csi-do-controller")
    assert "--do-tag=k8s:shop:eu" in container(pod, "csi-do-plugin")["args"]
    assert_is_csi_driver(found, pod)


def scaleway_controller(found, release):
    assert_is_controller(found, "Deployment", release)
    program = container(found.pod("Deployment"), release.name)
    assert program["image"].endswith(f"scaleway/{release.name}:{release.version}")
    assert program["env"] == {
        "SCW_CCM_PREFIX": "shop.eu_",
        "SCW_CCM_TAGS": "cluster=shop.eu",
        "PN_ID": "network-id",
        "DISABLE_TAGS_SYNC": "true",
    }


def scaleway_csi(found, release):
    assert "--prefix=shop.eu_" in container(found.pod("Deployment"), "scaleway-csi-plugin")["args"]
    assert not any(item["kind"] == "Secret" for item in found)
    assert_is_csi_driver(found, found.pod("Deployment"))


EXPECTATIONS = {
    "flannel": flannel,
    "cilium": cilium,
    "openstack-cloud-controller-manager": openstack_controller,
    "openstack-cinder-csi": openstack_csi,
    "digitalocean-cloud-controller-manager": digitalocean_controller,
    "csi-digitalocean": digitalocean_csi,
    "scaleway-cloud-controller-manager": scaleway_controller,
    "scaleway-csi": scaleway_csi,
}
# A CSI driver uses the Secrets of its cloud's controller.
SECRETS_OF_OTHERS = {
    "openstack-cinder-csi": {"cloud-config", "cloud-ca-cert"},
    "csi-digitalocean": {"digitalocean"},
    "scaleway-csi": {"scaleway-secret"},
}
