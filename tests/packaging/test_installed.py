"""The collection as users get it: installed outside the checkout, beside one SDK, on each supported ansible-core."""

import glob
import json
import os
import shutil
import sys
import tarfile
from importlib.metadata import version
from pathlib import Path

import pytest

from tests.packaging import tools
from tests.sandbox import outside
from tests.support.commands import BIN

SDKS = {"openstack": "openstacksdk", "digitalocean": "python-digitalocean", "scaleway": "scaleway"}
SEPARATE = "SLIPWAY_SEPARATE_PROCESS"
OLDEST = "ansible-core==2.19.0"
NEWEST = "ansible-core>=2.22"
NEWEST_PYTHON = (3, 13)


class Installed:
    """An empty folder into which ansible-galaxy has put the collection."""

    def __init__(self, folder, source, cloud, ansible=None, python=sys.executable, separate=True):
        """With `separate`, Ansible packs each module for a process of its own, which shows what it fails to ship."""
        ansible = ansible or f"ansible-core=={version('ansible-core')}"
        self.folder = folder / "elsewhere"
        self.bin = tools.environment(ansible, tools.requirement(SDKS[cloud.provider]), python=python)
        self.env = tools.using(self.bin, **cloud.env, HOME=str(self.folder))
        for name in [name for name in self.env if name.startswith(("ANSIBLE_", "PYTHON"))]:
            del self.env[name]
        if separate:
            self.env[SEPARATE] = "1"
        self.folder.mkdir()
        tools.run(self.bin / "ansible-galaxy", "collection", "install", source, cwd=self.folder, env=self.env)

    def playbook(self, name, file):
        (self.folder / "cluster.json").write_text(json.dumps(file))
        command = (self.bin / "ansible-playbook", f"slipway.cloud.{name}", "-e", "@cluster.json")
        return tools.attempt(*command, cwd=self.folder, env=self.env)

    def succeeds(self, name, file):
        done = self.playbook(name, file)
        assert done.returncode == 0, done.stdout
        assert "[DEPRECATION WARNING]" not in done.stdout
        return done.stdout


def test_the_tarball_holds_the_collection_and_no_development_files(tarball):
    with tarfile.open(tarball) as archive:
        names = [member.name for member in archive if member.isfile()]
    folders = {"awx", "docs", "examples", "meta", "playbooks", "plugins", "roles", "schema", "tests"}
    files = {"CHANGELOG.md", "COPYING", "FILES.json", "MANIFEST.json", "README.md", "requirements.txt"}
    assert {name.split("/")[0] for name in names} == {*folders, *files, ".ansible-lint"}  # Galaxy lints with it
    assert [name for name in names if name.startswith("tests/")] == ["tests/config.yml"]


def test_the_tarball_provisions_with_one_sdk_and_names_a_missing_one(tarball, digitalocean, tmp_path):
    installed = Installed(tmp_path, tarball, digitalocean)
    output = installed.succeeds("provision", digitalocean.cluster_file())
    assert "\n+ server " in output  # as plain text, under Ansible's default callback
    assert "ansible-playbook slipway.cloud.provision -e @cluster.json -e slipway_inventory_file=" in output
    assert [server["name"] for server in digitalocean.servers()] == ["shop-cp-1", "shop-workers-1"]

    for provider in ("openstack", "scaleway"):
        done = installed.playbook("provision", digitalocean.cluster_file(provider=provider))
        [message] = [line for line in done.stdout.splitlines() if line.startswith("fatal:")]
        assert f"Provider {provider}: it needs the Python package {SDKS[provider]}, which {installed.bin}" in message
        assert f"-m pip install {SDKS[provider]}" in message
        assert (done.returncode, "Traceback" in done.stdout, "problems" in message) == (2, False, False)
        installed.env.pop(SEPARATE, None)  # so the second runs inside Ansible's worker


@pytest.mark.soak
def test_a_git_url_provisions_with_one_sdk(scaleway, tmp_path):
    clone = tools.copy_checkout(tmp_path / "repository")
    git = ("git", "-C", clone, "-c", "user.name=test", "-c", "user.email=test@example.org")
    for words in (("init",), ("add", "--all"), ("commit", "--message", "Test")):
        tools.run(*git, *words)
    installed = Installed(tmp_path, f"git+file://{clone}", scaleway)
    shutil.rmtree(clone)
    installed.succeeds("provision", scaleway.cluster_file())
    assert [server["name"] for server in scaleway.servers()] == ["shop-cp-1", "shop-workers-1"]


def newest_python():
    """Return the path of a Python that is new enough for the newest ansible-core."""
    real = tools.INSTALLER_ENVIRONMENT
    pyenv = real.get("PYENV_ROOT") or Path(real.get("HOME", ""), ".pyenv")
    name = "python{}.{}".format(*NEWEST_PYTHON)
    from_ci = tools.CACHE.with_name("newest-python") / "bin" / name  # where .ci/run installs it
    candidates = [real.get("SLIPWAY_NEWEST_PYTHON"), sys.executable, shutil.which(name), from_ci]
    probe = f"import sys; sys.exit(sys.version_info < {NEWEST_PYTHON})"
    for python in [*candidates, *glob.glob(f"{pyenv}/versions/*/bin/{name}")]:
        if python and os.path.exists(python) and tools.attempt(python, "-c", probe).returncode == 0:
            return python
    return outside.unavailable(f"{NEWEST} needs {name}: put it on PATH or in pyenv, or set SLIPWAY_NEWEST_PYTHON")


def test_the_newest_ansible_core_provisions(tarball, scaleway, tmp_path):
    """The modules run inside Ansible's worker, where the collection depends most on Ansible's version."""
    installed = Installed(tmp_path, tarball, scaleway, NEWEST, newest_python(), separate=False)
    installed.succeeds("provision", scaleway.cluster_file())
    servers = scaleway.servers()
    assert [server["name"] for server in servers] == ["shop-cp-1", "shop-workers-1"]
    assert scaleway.balancer("shop-api")["backends"] == [servers[0]["private_ip"]]


@pytest.mark.soak
@pytest.mark.parametrize("ansible", [OLDEST, NEWEST], ids=["oldest", "newest"])
@pytest.mark.parametrize("separate", [True, False], ids=["packed", "in-worker"])
def test_every_playbook_on_every_cloud_with_this_ansible(tarball, cloud, tmp_path, ansible, separate):
    python = newest_python() if ansible == NEWEST else BIN / "python"
    installed, file = Installed(tmp_path, tarball, cloud, ansible, python, separate), cloud.cluster_file()
    installed.succeeds("provision", file)
    before = cloud.servers()
    assert cloud.balancer("shop-api")["backends"] == [before[0]["private_ip"]]

    with cloud.recording() as seen:
        assert "changed=0" in installed.succeeds("provision", file)
        assert "shop" in installed.succeeds("audit", file)
    assert seen.writes == []

    file["slipway_groups"][1]["size"] = cloud.other_size
    installed.succeeds("roll", {**file, "slipway_roll_without_drain": True})
    assert [old["id"] == new["id"] for old, new in zip(before, cloud.servers(), strict=True)] == [True, False]

    installed.succeeds("teardown", {**file, "slipway_confirm": "shop"})
    assert cloud.snapshot() == {}
