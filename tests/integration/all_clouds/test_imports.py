"""What one task imports is kept for later tasks, and each task still finds its own credentials."""

import json

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.providers import registry

pytestmark = pytest.mark.plain_ansible

IMPORTED_FILTER = """
import sys

class FilterModule:
    def filters(self):
        return {"imported": lambda names: [name for name in names if name in sys.modules]}
"""


def play(cloud, *tasks):
    """Run tasks from a playbook whose folder is not the current directory."""
    (cloud.folder / "filter_plugins").mkdir()
    (cloud.folder / "filter_plugins" / "imported.py").write_text(IMPORTED_FILTER)
    path = cloud.folder / "play.yml"
    path.write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))
    return cloud.playbook(path, {}).succeeded()


def read(account, module, **options):
    place = {"provider": account.provider, "cluster": "shop", "region": account.region}
    return {f"slipway.cloud.{module}": place | options}


def test_only_the_sdk_in_use_is_inherited_and_only_once_a_second_module_runs(cloud):
    sdks = {provider.name: provider.sdk_module for provider in registry.PROVIDERS}
    report = {"name": "report", "ansible.builtin.debug": {"msg": f"{{{{ {list(sdks.values())} | imported }}}}"}}
    run = play(cloud, read(cloud, "instance_group_info"), report, read(cloud, "cluster_info"), report)
    assert [task["result"]["msg"] for task in run.tasks if task["name"] == "report"] == [[], [sdks[cloud.provider]]]


def test_each_task_searches_for_clouds_yaml_as_a_process_of_its_own_would(openstack):
    def write(folder, name):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "clouds.yaml").write_text(json.dumps({"clouds": {name: {"auth": openstack.auth}}}))

    beside_playbook, elsewhere = openstack.folder / "project", openstack.folder / "config"
    write(beside_playbook, "beside")
    openstack.folder, openstack.env = beside_playbook, {"OS_CLIENT_CONFIG_FILE": ""}
    play(openstack, *(read(openstack, module, cloud="beside") for module in ("instance_group_info", "cluster_info")))

    write(elsewhere / "openstack", "configured")
    openstack.folder = elsewhere
    first = read(openstack, "instance_group_info", auth=openstack.auth)
    later = read(openstack, "cluster_info", cloud="configured") | {"environment": {"XDG_CONFIG_HOME": str(elsewhere)}}
    play(openstack, first, later)
