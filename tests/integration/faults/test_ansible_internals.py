"""Real runs of the plugins that depend on Ansible's internals. tests/unit takes each internal away in turn."""

import json
import subprocess
import sys

from ansible_collections.slipway.cloud.plugins.module_utils.providers import registry
from tests.support.commands import ROOT, Command

# Ansible itself still needs its internals, so this callback hides them only from the collection.
HIDE_INTERNALS = """
import builtins
from ansible.plugins.callback import CallbackBase

real_import = builtins.__import__

def hiding_import(name, globals=None, *args, **kwargs):
    is_ours = (globals or {}).get("__name__", "").endswith(".ansible_internals")
    if is_ours and name.split(".")[0] == "ansible" and name not in ("ansible.errors", "ansible.plugins.action"):
        raise ImportError(name)
    return real_import(name, globals, *args, **kwargs)

builtins.__import__ = hiding_import

class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "hide_internals"
"""


def test_a_cluster_is_provisioned_when_no_internal_can_be_imported(digitalocean, tmp_path):
    folder = tmp_path / "callbacks"
    folder.mkdir()
    (folder / "hide_internals.py").write_text(HIDE_INTERNALS)
    digitalocean.env["ANSIBLE_CALLBACK_PLUGINS"] = f"{folder}:{ROOT / 'tests/support/callbacks'}"

    run = digitalocean.playbook("provision", digitalocean.cluster_file()).succeeded()

    assert digitalocean.server_names() == ["shop-cp-1", "shop-workers-1"]
    for part in ("context.CLIARGS", "the Origin tag", "the add_host action"):
        assert f"slipway.cloud cannot use {part}" in run.output


LOAD_PLUGINS = """
import importlib, pathlib, sys
package = "ansible_collections.slipway.cloud.plugins"
for kind in ("action", "lookup", "filter"):
    for path in pathlib.Path("../plugins", kind).glob("*.py"):
        importlib.import_module(f"{package}.{kind}.{path.stem}")
for provider in importlib.import_module(f"{package}.module_utils.providers.registry").PROVIDERS:
    provider.load_capabilities()
print(*sys.modules)
"""


def test_the_plugins_and_the_capabilities_load_without_an_sdk():
    """They are loaded in Ansible's forked worker, where importing an SDK can crash on macOS."""
    command = [sys.executable, "-c", LOAD_PLUGINS]
    loaded = subprocess.run(
        command, cwd=ROOT / "collections", check=True, capture_output=True, text=True
    ).stdout.split()
    assert "ansible_collections.slipway.cloud.plugins.action.add_members" in loaded
    assert {"kubernetes", *(provider.sdk_module for provider in registry.PROVIDERS)} & set(loaded) == set()


def cluster(name):
    blank = {"public_ip": None, "zone": None, "ssh_user": None, "role": "worker", "status": "active"}
    members = [{**blank, "id": f"{name}{n}", "name": f"{name}-{n}", "private_ip": f"10.0.0.{n}"} for n in (1, 2)]
    return {"provider": "scaleway", "cluster": name, "api": {}, "instance_groups": [{"name": "w", "members": members}]}


def test_add_members_adds_only_the_nodes_that_exist_to_a_further_group_in_check_mode(tmp_path):
    shop = cluster("shop")
    members = shop["instance_groups"][0]["members"]
    members += [members[0] | {"id": None, "name": "planned"}, members[0] | {"id": "b", "name": "b", "role": "bastion"}]
    options = {"cluster": shop, "groups": ["new"], "node_groups": ["nodes"], "node_variables": {"color": "red"}}
    seen = "{{ [groups.new, groups.nodes, hostvars['shop-1'].color, 'color' in hostvars.b] }}"
    tasks = [{"slipway.cloud.add_members": options}, {"ansible.builtin.debug": {"msg": seen}}]
    (tmp_path / "play.yml").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))

    run = Command(["ansible-playbook", "--check", str(tmp_path / "play.yml")], {}, tmp_path).wait().succeeded()

    assert run.result["msg"] == [["shop-1", "shop-2", "b"], ["shop-1", "shop-2"], "red", False]


def test_add_members_adds_a_fleet_silently_and_only_a_written_file_is_a_change(tmp_path):
    options = {"cluster": "{{ clusters[inventory_hostname] }}", "file": f"{tmp_path}/{{{{ inventory_hostname }}}}.yml"}
    add = {"slipway.cloud.add_members": {**options, "groups": ["new"]}}
    show = {"ansible.builtin.debug": {"msg": "{{ groups.new | sort | map('extract', hostvars, 'slipway_id') }}"}}
    play = {"hosts": "shop,blog", "gather_facts": False, "tasks": [add, add, show]}
    play["vars"] = {"clusters": {name: cluster(name) for name in ("shop", "blog")}}
    (tmp_path / "play.yml").write_text(json.dumps([play]))

    run = Command(["ansible-playbook", "-i", "shop,blog", str(tmp_path / "play.yml")], {}, tmp_path).wait().succeeded()

    assert run.result["msg"] == ["blog1", "blog2", "shop1", "shop2"]
    assert [task["result"]["changed"] for task in run.tasks[:4]] == [True, True, False, False]
    assert "item=" not in run.output
