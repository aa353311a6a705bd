"""Ansible's internals are used in one file only, and the plugins still work when one of them is taken away."""

import ast
import os
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import ansible.release
import pytest
from ansible import constants, context
from ansible.errors import AnsibleError
from ansible.module_utils.common import json as ansible_json
from ansible.parsing.dataloader import DataLoader
from ansible.playbook.task import Task
from ansible.plugins.action import ActionBase, add_host
from ansible.template import Templar, trust_as_template
from ansible.utils import vars as ansible_vars
from ansible.utils.display import Display

from ansible_collections.slipway.cloud.plugins.action import add_members
from ansible_collections.slipway.cloud.plugins.lookup import fleet_problems
from ansible_collections.slipway.cloud.plugins.plugin_utils import ansible_internals, in_process
from tests.support import lookups

PLUGINS = Path(__file__).parents[3] / "plugins"

# What Ansible's guide for developers tells plugins and modules to use.
DOCUMENTED_IMPORTS = {
    "ansible.errors": {
        "AnsibleActionFail",
        "AnsibleConnectionFailure",
        "AnsibleError",
        "AnsibleFilterError",
        "AnsibleLookupError",
        "AnsibleParserError",
        "AnsibleTemplateError",
    },
    "ansible.module_utils.basic": {"AnsibleModule", "env_fallback"},
    "ansible.module_utils.common.arg_spec": {"ArgumentSpecValidator"},
    "ansible.module_utils.urls": {"open_url"},
    "ansible.plugins.action": {"ActionBase"},
    "ansible.plugins.inventory": {"BaseInventoryPlugin", "Cacheable", "Constructable"},
    "ansible.plugins.lookup": {"LookupBase"},
    "ansible.template": {"trust_as_template"},
    "ansible.utils.display": {"Display"},
}
DOCUMENTED_ATTRIBUTES = {
    *(
        "_task.args",
        "_task.check_mode",
        "_task.no_log",
        "_templar.evaluate_expression",
        "_templar.template",
        "_execute_module",
        "_loader",
        "_diff",
    ),
    *("_read_config_data", "_set_composite_vars", "_add_host_to_composed_groups", "_add_host_to_keyed_groups"),
}


def internals_in(source):
    """The undocumented names of Ansible that the source imports, reads from a base class, or overrides."""
    if not re.search(r"(from|import) ansible\b|class ActionModule", source):
        return set()
    nodes = list(ast.walk(ast.parse(source)))
    imports = [
        (node.module, name.name)
        for node in nodes
        if isinstance(node, ast.ImportFrom) and not node.level
        for name in node.names
    ]
    imports += [(name.name, "") for node in nodes if isinstance(node, ast.Import) for name in node.names]
    imports = [(module, name) for module, name in imports if module.split(".")[0] == "ansible"]
    found = {f"{module}.{name}" for module, name in imports if name not in DOCUMENTED_IMPORTS.get(module, ())}

    own = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    found |= {name for name in own & set(dir(ActionBase)) if name.startswith("_") and not name.endswith("__")}
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    own |= {node.attr for node in attributes if isinstance(node.ctx, ast.Store)}
    followed_by = {node.value: node.attr for node in attributes}
    for node in attributes:
        is_private = node.attr.startswith("_") and not node.attr.endswith("__") and node.attr not in own
        name = f"{node.attr}.{followed_by[node]}" if node in followed_by else node.attr
        if is_private and name not in DOCUMENTED_ATTRIBUTES and ast.unparse(node) != "os._exit":
            found.add(name)
    return found


def test_only_one_file_uses_the_internals_of_ansible():
    found = {str(path.relative_to(PLUGINS)): internals_in(path.read_text()) for path in PLUGINS.rglob("*.py")}
    expected = {
        "ansible.context",
        "ansible._internal._datatag._tags.Origin",
        "_compute_environment_string",
        "_task.diff",
    }
    assert found.pop("plugin_utils/ansible_internals.py") >= expected
    assert {path: names for path, names in found.items() if names} == {}


@pytest.fixture
def warnings(monkeypatch):
    shown = []
    monkeypatch.setattr(Display(), "warning", lambda text, **_: shown.append(text))
    return shown


def without_module(name):
    return lambda patch: patch.setitem(sys.modules, name, None)


def without(owner, name):
    return lambda patch: patch.delattr(owner, name)


def replaced(owner, name, value):
    return lambda patch: patch.setattr(owner, name, value)


def make_action(kind, args, environment=()):
    task, loader = Task(), DataLoader()
    task.action, task.args, task.environment = "slipway.cloud.example", args, list(environment)
    shell = SimpleNamespace(tmpdir=None, env_prefix=lambda **_: "")
    connection = SimpleNamespace(transport="local", become=None, has_native_async=False, _shell=shell)
    return kind(task, connection, SimpleNamespace(), loader, Templar(loader, {}), None)


# Running a module


class Example(in_process.InProcessAction):
    spec = {}  # noqa: RUF012
    work = None


@pytest.fixture
def started(monkeypatch):
    """Records where the module's work was started, and with which value of the task's variable ACCOUNT."""
    places = []

    def in_worker(run, work):
        places.append(f"worker {os.environ.get('ACCOUNT')}")
        return {"changed": True}

    def as_module(self, **_):
        places.append("module")
        return {"changed": True}

    monkeypatch.setattr(in_process, "result_of", in_worker)
    monkeypatch.setattr(ActionBase, "_execute_module", as_module)
    return places


def run_example(action=None):
    action = action or make_action(Example, {"cluster": "shop"}, [{"ACCOUNT": "test"}])
    return action.run(task_vars={"ansible_python_interpreter": sys.executable})


@pytest.mark.skipif(sys.platform == "darwin", reason="every task is an ordinary module there")
@pytest.mark.parametrize("change", [lambda _: None, without(constants, "DEFAULT_LOCAL_TMP")], ids=["whole", "no tmp"])
def test_the_work_runs_in_the_worker_with_the_environment_of_the_task(started, monkeypatch, change):
    change(monkeypatch)
    assert (run_example()["changed"], started, os.environ.get("ACCOUNT")) == (True, ["worker test"], None)


FALLBACKS = {
    "macOS": replaced(sys, "platform", "darwin"),
    "the JSON module is gone": without_module("ansible.module_utils.common.json"),
    "the encoder is gone": without(ansible_json, "get_module_encoder"),
    "the encoder has another signature": replaced(ansible_json, "get_module_encoder", lambda name: None),
    "the direction is renamed": replaced(ansible_json, "Direction", object()),
    "the environment method is gone": without(ActionBase, "_compute_environment_string"),
    "the environment method has another signature": replaced(
        ActionBase, "_compute_environment_string", lambda self: ""
    ),
    "the environment method fills in nothing": replaced(ActionBase, "_compute_environment_string", lambda *_: ""),
    "the base directory is gone": without(DataLoader, "get_basedir"),
    "delegate_to is gone": replaced(Task, "delegate_to", property()),
}


@pytest.mark.parametrize("change", FALLBACKS.values(), ids=FALLBACKS)
def test_the_task_falls_back_to_the_ordinary_module(started, monkeypatch, warnings, change):
    action = make_action(Example, {"cluster": "shop"}, [{"ACCOUNT": "test"}])
    change(monkeypatch)
    assert (run_example(action)["changed"], started, warnings) == (True, ["module"], [])
    assert action._task.environment == [{"ACCOUNT": "test"}]


def test_a_task_that_cannot_be_followed_runs_with_a_warning(started, warnings):
    action = make_action(Example, {})
    del action._connection.transport
    assert (run_example(action)["changed"], started) == (True, ["module"])
    assert "may continue after you stop Ansible" in warnings[0]


def test_the_module_runs_without_the_normal_action(started, monkeypatch):
    without_module("ansible.plugins.action.normal")(monkeypatch)
    kind = ansible_internals._ordinary_action()
    assert kind.__module__ == ansible_internals.__name__
    assert (run_example(make_action(kind, {}))["changed"], started) == (True, ["module"])


@pytest.mark.skipif(sys.platform == "darwin", reason="every task is an ordinary module there")
def test_work_that_has_begun_is_never_started_again(started, monkeypatch):
    def work_and_lose_the_encoder(run, work):
        started.append("worker")
        monkeypatch.delattr(ansible_json, "get_module_encoder")
        return {"changed": True}

    monkeypatch.setattr(in_process, "result_of", work_and_lose_the_encoder)
    with pytest.raises(ansible_internals.Unavailable):
        run_example()
    assert started == ["worker"]


def test_a_mistake_in_the_environment_keyword_is_reported_as_such():
    action = make_action(Example, {}, [{"ACCOUNT": trust_as_template("{{ misspelt }}")}])
    with pytest.raises(AnsibleError, match="misspelt"):
        ansible_internals.task_environment(action)


# The lookups

NUMBERS = "Numbers that YAML changes"
LOST_BY_CLUSTER_FILE = {
    "Origin is gone": (without_module("ansible._internal._datatag._tags"), NUMBERS),
    "files cannot be read": (without(DataLoader, "get_text_file_contents"), NUMBERS),
    "CLIARGS is gone": (without(context, "CLIARGS"), "use absolute paths"),
    "extra_vars is renamed": (replaced(context, "CLIARGS", {"variables": ()}), "use absolute paths"),
}


@pytest.mark.parametrize(("change", "words"), LOST_BY_CLUSTER_FILE.values(), ids=LOST_BY_CLUSTER_FILE)
def test_the_cluster_file_is_read_with_a_warning(monkeypatch, warnings, tmp_path, change, words):
    (tmp_path / "shop.yml").write_text("slipway_cluster: shop\nslipway_timeout: 60\n")
    variables = DataLoader().load_from_file(str(tmp_path / "shop.yml"))
    assert (lookups.cluster_file(variables), warnings) == (variables, [])
    change(monkeypatch)
    assert lookups.cluster_file(variables) == variables
    assert [words in warning for warning in warnings] == [True]


class HostVars(dict):
    def raw_get(self, host):
        return self[host]


def problems_of_first_host(hostvars):
    variables = {**hostvars["a"], "hostvars": hostvars, "inventory_hostname": "a", "ansible_play_hosts_all": ["a", "b"]}
    loader = DataLoader()
    return fleet_problems.LookupModule(loader=loader, templar=Templar(loader, variables)).run(["teardown"], variables)


def host(region, **more):
    return {"slipway_cluster": "shop", "slipway_region": region, **{f"slipway_{key}": more[key] for key in more}}


FLEETS = {
    "two regions": (host("one"), host("two"), None),
    "one cluster twice": (host("one"), host("one"), "describes it too"),
    "one confirmation": (host("one", confirm="shop"), host("two", confirm="shop"), "which is meant"),
    "its own confirmation": (host("one", confirm="shop"), host("two"), None),
    "one pasted file": (host("one", cluster_file="{}"), host("two", cluster_file="{}"), "the inventory is a fleet"),
}


@pytest.mark.parametrize(("first", "second", "words"), FLEETS.values(), ids=FLEETS)
@pytest.mark.parametrize(
    "change",
    [without(ansible_vars, "load_extra_vars"), replaced(ansible_vars, "load_extra_vars", lambda: {})],
    ids=["gone", "another signature"],
)
def test_a_fleet_is_still_checked_without_the_extra_variables(monkeypatch, warnings, change, first, second, words):
    change(monkeypatch)
    problems = problems_of_first_host(HostVars(a=first, b=second))
    assert [words in problem for problem in problems] == ([True] if words else [])
    assert "counts as an extra variable" in warnings[0]


def test_a_fleet_is_still_checked_without_raw_get(warnings):
    (problem,) = problems_of_first_host({"a": host("one"), "b": host("one")})
    assert "describes it too" in problem
    assert "HostVars.raw_get" in warnings[0]


# add_members


def add_one_server(tmp_path):
    member = dict.fromkeys(("public_ip", "zone", "ssh_user"))
    member |= {"id": "1", "name": "cp-1", "role": "control_plane", "status": "active", "private_ip": "10.0.0.9"}
    cluster = {
        "provider": "scaleway",
        "cluster": "shop",
        "api": {},
        "instance_groups": [{"name": "cp", "members": [member]}],
    }
    action = make_action(add_members.ActionModule, {"cluster": cluster, "file": str(tmp_path / "hosts.yml")})
    hosts = {"ansible_play_hosts_all": ["localhost"], "inventory_hostname": "localhost", "hostvars": {"localhost": {}}}
    return action.run(task_vars=hosts)


@pytest.mark.parametrize(
    "change",
    [
        without_module("ansible.plugins.action.add_host"),
        replaced(add_host.ActionModule, "run", lambda self: {}),
        without(ansible.release, "__version__"),
    ],
    ids=["gone", "another signature", "unknown release"],
)
def test_without_add_host_the_file_is_written_and_the_user_is_warned(monkeypatch, warnings, tmp_path, change):
    monkeypatch.setattr(ActionBase, "add_host", lambda *_, **__: True, raising=False)  # it needs a worker
    change(monkeypatch)
    result = add_one_server(tmp_path)
    assert (result["changed"], result["hosts"], (tmp_path / "hosts.yml").exists()) == (True, ["cp-1"], True)
    assert "were not added to the running inventory" in warnings[0]
