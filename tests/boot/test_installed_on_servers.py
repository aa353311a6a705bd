"""The collection, installed outside the checkout, reaches Ready nodes without the checkout's ansible.cfg."""

import shutil

import pytest

from tests.packaging import tools
from tests.packaging.installed import Installed, programs, repository
from tests.support.boot import checks

pytestmark = pytest.mark.soak


@pytest.mark.parametrize("make_source", [tools.build, repository], ids=["tarball", "git"])
def test_the_installed_collection_installs_kubernetes_and_backs_it_up(boot, tmp_path, make_source):
    # This comes first, because the sealed network reaches no package index.
    bin_folder = programs("digitalocean", "tomli-w", "pynacl")
    source = make_source(tmp_path / "source")
    cloud = boot("digitalocean")
    # The sandbox would let Ansible find the checkout's collection.
    launcher = cloud.as_operator("env", "--unset=ANSIBLE_COLLECTIONS_PATH")
    installed = Installed(tmp_path, source, cloud, bin_folder, separate=False, launcher=launcher)
    shutil.rmtree(tmp_path / "source")
    file = cloud.cluster_file(workers=0)

    installed.succeeds("provision", file)
    checks.nodes_are_ready(cloud, file)

    assert "The cluster is healthy, and matches its file." in installed.succeeds("status", file)

    installed.succeeds("backup", file | {"slipway_backup_file": "shop.backup", "slipway_backup_password": "a" * 20})
    assert (installed.folder / "shop.backup").stat().st_size > 10_000
