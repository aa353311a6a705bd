"""Reads a role's YAML, and gives the calls of cloud modules that the role would make for a plan.

The flows use it, so that the order of the steps, and what a role adds to a step, are written only in the role.
It understands only what our roles use. Any other filter, lookup or variable is an error.
"""

import re
from dataclasses import dataclass
from functools import cache

import jinja2
import yaml
from jinja2 import meta

from ansible_collections.slipway.cloud.plugins.filter.with_certificates import with_certificates
from ansible_collections.slipway.cloud.plugins.filter.without_options import without_options
from ansible_collections.slipway.cloud.plugins.plugin_utils.in_process import with_step_options
from ansible_collections.slipway.cloud.plugins.plugin_utils.variables import connection
from tests.support.commands import ROOT

PREFIX = "slipway.cloud."
GROUP = "group/slipway.cloud.all"
INCLUDES = ("ansible.builtin.include_tasks", "ansible.builtin.import_tasks")

JINJA = jinja2.Environment(undefined=jinja2.StrictUndefined)
JINJA.filters |= {
    "slipway.cloud.without_options": without_options,
    "slipway.cloud.with_certificates": with_certificates,
    "combine": lambda first, second: {**first, **second},
}
JINJA.tests["failed"] = lambda result: bool(result.get("failed"))


@dataclass(frozen=True)
class Call:
    step: str  # the name of the plan's step that the task runs
    module: str
    options: dict


def module_calls(role, file, planned):
    """Yield the role's calls after cluster_plan, in order, as if each of them succeeded."""

    def lookup(name, *terms):
        assert name == "slipway.cloud.cluster_file"
        return connection(file) if terms == ("connection",) else file

    values = {"lookup": lookup, "ansible_check_mode": False, f"{role}_plan": planned}
    defaults = f"roles/{role}/defaults/main.yml"
    default_values = _load(defaults) if (ROOT / defaults).exists() else {}
    variables = Variables({**default_values, **values}, _load(f"roles/{role}/vars/main.yml"))
    return _calls(role, _load(f"roles/{role}/tasks/main.yml"), variables, {})


@dataclass(frozen=True)
class Variables:
    values: dict  # these are never templated
    templates: dict  # these are templated when an expression uses them

    def evaluate(self, expression):
        compiled, names = _compile(expression)
        found = {
            name: self.values[name] if name in self.values else self.render(self.templates[name]) for name in names
        }
        result = compiled(found)
        assert not isinstance(result, jinja2.Undefined), f"{expression} is undefined"
        return result

    def render(self, value):
        if isinstance(value, dict):
            return {key: self.render(item) for key, item in value.items()}
        if isinstance(value, str) and "{{" in value:
            return self.evaluate(re.fullmatch(r"\{\{(.*)\}\}", value.strip(), re.DOTALL)[1])
        return value


def _calls(role, tasks, outer, outer_defaults):
    for task in tasks:
        variables = Variables(outer.values, outer.templates | task.get("vars", {}))
        defaults = outer_defaults | task.get("module_defaults", {})
        module, inner_tasks = _cloud_module(task), _inner_tasks(role, task)
        if module:
            variables.values[task["register"]] = {}
        if not (module or inner_tasks) or not variables.evaluate(task.get("when", "true")):
            continue
        for with_item in _iterations(task, variables):
            if module:
                options = {}
                for layer in (defaults[GROUP], defaults.get(PREFIX + module, {}), task[PREFIX + module] or {}):
                    options |= with_item.render(layer)
                yield Call(_step(task, with_item), module, with_step_options(options))
            else:
                yield from _calls(role, inner_tasks, with_item, defaults)


def _iterations(task, variables):
    """The variables of each turn of the task's loop, or of its only run."""
    if "loop" not in task:
        return [variables]
    name = task["loop_control"]["loop_var"]
    return [Variables(variables.values | {name: item}, variables.templates) for item in variables.render(task["loop"])]


def _cloud_module(task):
    """The task's module, if it may write to a cloud."""
    modules = set(_load("meta/runtime.yml")["action_groups"]["all"]) - {"cluster_plan"}
    return next((module for module in modules if PREFIX + module in task), None)


def _inner_tasks(role, task):
    """The tasks of a block or of an included file. The user's own join and leave tasks are left out."""
    file = next((task[action] for action in INCLUDES if action in task), None)
    if file and "{{" not in file:
        return _load(f"roles/{role}/tasks/{file}")
    return task.get("block", []) + task.get("always", [])


def _step(task, variables):
    text = str(task) + variables.templates.get("roll_drain", "")
    return re.search(r"steps\.(\w+)", text)[1]


@cache
def _load(path):
    return yaml.safe_load((ROOT / path).read_text())


@cache
def _compile(expression):
    names = meta.find_undeclared_variables(JINJA.parse(f"{{{{ {expression} }}}}"))
    return JINJA.compile_expression(expression, undefined_to_none=False), names
