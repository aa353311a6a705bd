"""The playbook keeps a running cluster's addons as its file says. tests/integration/installation has the details."""

import shutil

import pytest
import yaml

from tests.support.commands import ROOT

pytestmark = pytest.mark.soak
TEXT = "{{ not a template }}"


def test_addons_follow_the_cluster_file(boot, subtests):
    cloud = boot("digitalocean")
    chart = shutil.copytree(ROOT / "tests/integration/installation/chart", cloud.folder / "chart")
    manifest = cloud.folder / "settings.yml"
    settings = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}, "data": {"text": TEXT}}
    manifest.write_text(yaml.safe_dump(settings))
    hello = {"name": "hello", "chart": "hello", "repository": "http://mirror.test/charts", "wait": True}
    local = [{"name": "local", "chart": str(chart)}, {"name": "settings", "manifest": str(manifest)}]

    def provision(*addons, check=False, **keys):
        file = cloud.cluster_file(workers=0, kubernetes={"addons": list(addons), **keys})
        return cloud.playbook("provision", file, check=check)

    provision(hello | {"version": "1.0.0"}, *local).succeeded()
    assert cloud.get("configmap", "settings")["data"] == {"text": TEXT}
    assert cloud.get("configmap", "hello")["data"]["version"] == "1.0.0"

    with subtests.test("without a version, the one that runs stays"):
        assert provision(hello, *local).succeeded().changed == 0

    with subtests.test("check mode lists a changed local file and a removed addon, and the run applies only the file"):
        (chart / "values.yaml").write_text("new: 1\n")
        output = provision(*local, check=True).succeeded().output
        assert "~ update addon local: its values or its files have changed" in output
        assert "Addon hello is no longer in the cluster file" in output
        assert cloud.get("configmap", "local")["data"]["values"] == "{}"
        provision(*local).succeeded()
        assert cloud.get("configmap", "local")["data"]["values"] == '{"new":1}'
        assert cloud.get("configmap", "hello")

    with subtests.test("another pod network is refused"):
        run = provision(*local, pod_network="cilium")
        assert (run.rc, run.changed) == (2, 0)
        assert "the cluster was installed with flannel" in run.output
