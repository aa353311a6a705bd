"""The collection as users get it: installed outside the checkout, beside one SDK, on each supported ansible-core."""

import glob
import os
import shutil
import sys
import tarfile
from pathlib import Path

import pytest

from tests.packaging import tools
from tests.packaging.installed import SDKS, SEPARATE, Installed, programs, repository
from tests.sandbox import outside
from tests.support.commands import BIN, ROOT

OLDEST = "ansible-core==2.19.0"
NEWEST = "ansible-core>=2.22"
NEWEST_PYTHON = (3, 13)


def test_the_tarball_holds_the_collection_and_no_development_files(tarball):
    with tarfile.open(tarball) as archive:
        names = [member.name for member in archive if member.isfile()]
    folders = {"awx", "docs", "examples", "meta", "playbooks", "plugins", "roles", "schema", "tests"}
    files = {"CHANGELOG.md", "COPYING", "FILES.json", "MANIFEST.json", "README.md", "requirements.txt"}
    assert {name.split("/")[0] for name in names} == {*folders, *files, ".ansible-lint"}  # Galaxy lints with it
    assert [name for name in names if name.startswith("tests/")] == ["tests/config.yml"]


def test_the_tarball_has_every_playbook_task_file_role_and_plugin(tarball):
    """A pattern in build_ignore that is meant for the checkout's own playbooks must not match these."""
    paths = [path for folder in ("meta", "playbooks", "plugins", "roles") for path in (ROOT / folder).rglob("*")]
    wanted = {str(path.relative_to(ROOT)) for path in paths if path.is_file() and "__pycache__" not in path.parts}
    with tarfile.open(tarball) as archive:
        assert wanted - set(archive.getnames()) == set()


def test_the_tarball_leaves_out_the_secrets_that_the_manual_has_you_write(tmp_path):
    source = tmp_path / "checkout"
    (source / "backups").mkdir(parents=True)
    shutil.copy(ROOT / "galaxy.yml", source)
    for name in ("README.md", "cluster.yml", "secrets.yml", "shop.key", "shop.kubeconfig", "backups/shop.backup"):
        (source / name).touch()
    tools.run(BIN / "ansible-galaxy", "collection", "build", "--output-path", tmp_path, cwd=source)
    with tarfile.open(next(tmp_path.glob("*.tar.gz"))) as archive:
        assert sorted(archive.getnames()) == ["FILES.json", "MANIFEST.json", "README.md"]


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
    installed = Installed(tmp_path, repository(tmp_path / "repository"), scaleway)
    shutil.rmtree(tmp_path / "repository")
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
    newest = programs("scaleway", ansible=NEWEST, python=newest_python())
    installed = Installed(tmp_path, tarball, scaleway, newest, separate=False)
    installed.succeeds("provision", scaleway.cluster_file())
    servers = scaleway.servers()
    assert [server["name"] for server in servers] == ["shop-cp-1", "shop-workers-1"]
    assert scaleway.balancer("shop-api")["backends"] == [servers[0]["private_ip"]]


@pytest.mark.soak
@pytest.mark.parametrize("ansible", [OLDEST, NEWEST], ids=["oldest", "newest"])
@pytest.mark.parametrize("separate", [True, False], ids=["packed", "in-worker"])
def test_every_playbook_on_every_cloud_with_this_ansible(tarball, cloud, tmp_path, ansible, separate):
    python = newest_python() if ansible == NEWEST else BIN / "python"
    bin_folder = programs(cloud.provider, ansible=ansible, python=python)
    installed, file = Installed(tmp_path, tarball, cloud, bin_folder, separate), cloud.cluster_file()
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
