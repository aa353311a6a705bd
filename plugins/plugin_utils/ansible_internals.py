"""Every use of the parts of ansible-core that are not a documented interface for plugins.

A new release of ansible-core may move or change any of them. So each one is imported only when it is used, and a
function that cannot use it raises `Unavailable`. The caller then does the same job in a slower way, or warns the user.
tests/unit/plugin_utils/test_ansible_internals.py checks that no other file uses such a part.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.action import ActionBase


class Unavailable(Exception):
    """This release of ansible-core lacks an internal part, or has changed it."""

    def __init__(self, part: str, cause: object) -> None:
        super().__init__(f"slipway.cloud cannot use {part} in this release of ansible-core ({cause})")

    def warning(self, consequence: str) -> str:
        """Return a warning for the user. `consequence` says, in full sentences, what works differently."""
        return f"{self}. {consequence} Check whether there is a newer release of slipway.cloud."


@contextmanager
def _using(part: str) -> Iterator[None]:
    """Turn a missing import, a missing attribute, a changed signature or a changed value into `Unavailable`.

    An AnsibleError is about the user's input, such as an undefined variable, so it is passed on.
    """
    try:
        yield
    except (AnsibleError, Unavailable):
        raise
    except Exception as error:
        raise Unavailable(part, f"{type(error).__name__}: {error}") from error


# Running a module


def _ordinary_action() -> Any:
    """Return the action plugin that Ansible uses for a module which has no action plugin of its own."""
    with suppress(ImportError):
        from ansible.plugins.action.normal import ActionModule

        return ActionModule
    return _DocumentedAction


class _DocumentedAction(ActionBase):  # type: ignore[misc]
    """Runs the module as Ansible's guide for plugin developers shows. It does not support `async`."""

    def run(self, tmp: None = None, task_vars: Mapping[str, Any] | None = None) -> Any:
        return {**super().run(tmp, task_vars), **self._execute_module(task_vars=task_vars)}


OrdinaryAction = _ordinary_action()


class ControlNodeAction(ActionBase):  # type: ignore[misc]
    """The base of an action that runs no module. Ansible need not prepare a connection to the host for it."""

    _requires_connection = False


@dataclass(frozen=True)
class TaskSettings:
    """The keywords and the connection of the running task."""

    is_local: bool
    is_async: bool
    uses_become: bool
    no_log: bool
    diff: bool


def task_settings(action: ActionBase) -> TaskSettings:
    with _using("the task's settings"):
        return TaskSettings(
            is_local=action._connection.transport == "local",
            is_async=bool(action._task.async_val),
            uses_become=bool(action._connection.become),
            no_log=bool(action._task.no_log),
            diff=bool(action._task.diff),
        )


def host_name(action: ActionBase, task_vars: Mapping[str, Any]) -> str:
    """Return the host on which the task's commands run."""
    with _using("the delegated host"):
        return str(action._task.delegate_to or task_vars["inventory_hostname"])


def python_interpreter(action: ActionBase, task_vars: Mapping[str, Any]) -> Any:
    """Return `ansible_python_interpreter` of the host on which the module would run, or None if it is not set."""
    with _using("the variables of the delegated host"):
        delegate = action._task.delegate_to
        host_vars = task_vars["ansible_delegated_vars"][delegate] if delegate else task_vars
        return action._templar.template(host_vars.get("ansible_python_interpreter"))


def module_directory(action: ActionBase) -> str:
    """Return the directory in which a local connection would start the module."""
    with _using("DataLoader.get_basedir"):
        return str(action._loader.get_basedir())


def add_to_environment(action: ActionBase, variables: Mapping[str, str]) -> Callable[[], None]:
    """Add variables to the task's `environment` keyword. Return a function that removes them again."""
    with _using("Task.environment"):
        task = action._task
        original = task.environment
        task.environment = [*(original if isinstance(original, list) else [original]), dict(variables)]

    def restore() -> None:
        task.environment = original

    return restore


def task_environment(action: ActionBase) -> dict[str, str]:
    """Return the variables that the `environment` keywords of the play, the blocks and the task set.

    They can choose the cloud account, so an incomplete answer must not be used. A test variable shows whether Ansible
    still fills in the mapping that it is given.
    """
    test_variable = "SLIPWAY_ENVIRONMENT_TEST"
    environment: dict[str, Any] = {}
    restore = add_to_environment(action, {test_variable: "1"})
    try:
        with _using("ActionBase._compute_environment_string"):
            action._compute_environment_string(environment)
            del environment[test_variable]
    finally:
        restore()
    return {name: str(value) for name, value in environment.items()}


def plain_data(value: Any) -> Any:
    """Return the value as a module would get or return it: vault values are decrypted, and no text is a template."""
    with _using("the JSON encoder for modules"):
        from ansible.module_utils.common.json import Direction, get_module_encoder

        return json.loads(json.dumps(value, cls=get_module_encoder("legacy", Direction.CONTROLLER_TO_MODULE)))


# Running a command without a module


def run_on_host(action: ActionBase, command: str) -> str:
    """Run a command as the login user, without a terminal. Return its output, or its errors if it has no output."""
    with _using("the task's connection"):
        _status, stdout, stderr = action._connection.exec_command(command, sudoable=False)
        return str((stdout or stderr).decode(errors="replace"))


def pipe_to_host(action: ActionBase, command: str, data: bytes) -> tuple[int, str, str]:
    """Run a command with the task's `become` and this input. Return its status, its output and its errors."""
    with _using("ActionBase._low_level_execute_command"):
        result = action._low_level_execute_command(command, in_data=data)
        return int(result["rc"]), str(result["stdout"]), str(result["stderr"])


def show_jump_errors(action: ActionBase) -> None:
    """Make this task's ssh print the errors of its ProxyCommand. It discards them if its own connection is shared."""
    with suppress(Unavailable, AnsibleError), _using("the options of the ssh connection"):
        connection = action._connection
        connection.set_option("ssh_args", f"-o ControlPath=none {connection.get_option('ssh_args') or ''}")
        # The jump must reach its own time limit first, to say that it is the bastion that does not answer.
        connection.set_option("timeout", connection.get_option("timeout") + 2)


# Ansible's configuration


def _setting(name: str) -> Any:
    """Return one of Ansible's configuration settings, or None if it cannot be read."""
    with suppress(Unavailable), _using(name):
        from ansible import constants

        return getattr(constants, name)
    return None


def ssh_option(name: str) -> str:
    """Return a text option of the ssh connection, from the command line, the environment or ansible.cfg."""
    with suppress(Unavailable), _using("the options of the ssh connection"):
        from ansible import constants
        from ansible.plugins.loader import connection_loader

        connection_loader.get("ssh", class_only=True)  # this registers its options
        return str(constants.config.get_config_value(name, plugin_type="connection", plugin_name="ssh") or "")
    return ""


def temporary_directory() -> str | None:
    """Return the directory that Ansible deletes after the run, or None for the system's temporary directory."""
    directory: str | None = _setting("DEFAULT_LOCAL_TMP")
    return directory


def stdout_is_json() -> bool:
    """Return whether the stdout callback writes JSON, which any other line on stdout would make invalid."""
    return "json" in str(_setting("DEFAULT_STDOUT_CALLBACK"))


def colored(text: str, setting: str) -> str:
    """Return the text in the color of one of Ansible's settings, such as COLOR_CHANGED, or else unchanged."""
    with suppress(Unavailable), _using("stringc"):
        from ansible import constants
        from ansible.utils.color import stringc

        return str(stringc(text, getattr(constants, setting)))
    return text


# Variables


def extra_vars_arguments() -> list[str]:
    """Return the values of the -e options, as they were typed on the command line."""
    with _using("context.CLIARGS"):
        from ansible import context

        if not context.CLIARGS:  # Ansible is used as a library, without a command line
            return []
        return [str(argument) for argument in context.CLIARGS["extra_vars"] or ()]


def extra_vars(loader: Any) -> dict[str, Any]:
    """Return the extra variables, without evaluating the templates in them."""
    with _using("load_extra_vars"):
        from ansible.utils.vars import load_extra_vars

        return dict(load_extra_vars(loader))


def untemplated_host_vars(hostvars: Any, host: str) -> Mapping[str, Any]:
    """Return a host's variables, without evaluating the templates in them."""
    with _using("HostVars.raw_get"):
        return dict(hostvars.raw_get(host))


@dataclass(frozen=True)
class Position:
    """Where a value is written. Lines and columns count from 1."""

    path: str | None  # None for a value on the command line
    line: int
    column: int


def position_of(value: Any) -> Position | None:
    """Return where Ansible read the value from, or None if it did not read it from YAML or JSON text."""
    with _using("the Origin tag"):
        from ansible._internal._datatag._tags import Origin

        origin = Origin.get_tag(value)
        if origin and origin.line_num and origin.col_num:
            return Position(origin.path, origin.line_num, origin.col_num)
        return None


def file_text(loader: Any, path: str) -> str:
    """Return the text of a file, decrypted if it is a vault. The text is empty if the file cannot be read."""
    with _using("DataLoader.get_text_file_contents"):
        try:
            return str(loader.get_text_file_contents(path))
        except (AnsibleError, OSError):
            return ""


# Adding hosts to the running inventory


def add_hosts(action: ActionBase, hosts: Sequence[Mapping[str, Any]], task_vars: Mapping[str, Any]) -> dict[str, Any]:
    """Run the add_host action once for each mapping of arguments. Return what the task's result must also contain.

    A loop over add_host in a role cannot replace this. add_host runs for only one host of a play, so it would add only
    one cluster of a fleet. It would also print a line for each server, and report a change on every run.
    """
    with _using("the add_host action"):
        from ansible.plugins.action.add_host import ActionModule as AddHost
        from ansible.release import __version__

        task = action._task
        add_host = AddHost(task, action._connection, action._play_context, action._loader, action._templar, None)
        own_arguments = task.args
        results = []
        try:
            for arguments in hosts:
                task.args = dict(arguments)
                results.append(add_host.run(task_vars=task_vars))
        finally:
            task.args = own_arguments

        major, minor = __version__.split(".")[:2]
        if (int(major), int(minor)) >= (2, 21):
            return {}  # the action has added the hosts itself

        # ansible-core 2.19 and 2.20 add a host when they find `add_host` in a task's result. They read several results
        # only from a task that has a loop, so the task has to look like one. Delete this when 2.21 is required.
        task.loop = [arguments["name"] for arguments in hosts]
        return {"results": [_UnprintedResult(result) for result in results]}


class _UnprintedResult(dict[str, Any]):
    """A result of add_host for which ansible-core 2.19 and 2.20 add the host, but print no line.

    Their strategy tests `"add_host" in result` twice. After the first test it calls `get` and adds the host. After the
    second it prints the item and marks the task as changed. This mapping passes only the first test.
    """

    _host_is_added = False

    def get(self, key: str, default: Any = None) -> Any:
        if key == "add_host":
            self._host_is_added = True
        return super().get(key, default)

    def __contains__(self, key: object) -> bool:
        if key == "add_host" and self._host_is_added:
            return False
        return super().__contains__(key)
