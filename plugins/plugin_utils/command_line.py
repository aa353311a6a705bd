"""Builds the next ansible-playbook command from the one that is running, so that it has the same files and options."""

from __future__ import annotations

import argparse
import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from ..module_utils.options.cluster_file import PREFIX, ClusterFile
from ..module_utils.providers import registry
from .limits import NODES_GROUP

_COLLECTION = "slipway.cloud"
_ROOT = Path(__file__).resolve().parents[2]
_PLAYBOOKS = ("provision", "roll", "teardown", "audit", "upgrade", "backup", "restore", "status")
_PLAIN_VALUE = r"[\w./,:%~+-]*"
# A variable is repeated only if it is a key of the cluster file that holds no secret. The last two may hold secrets,
# but not in a plain value, which is a path.
_PLAIN_KEYS = [key.name for key in fields(ClusterFile) if key.repr and "read" in key.metadata]
_PLAIN_KEYS += ["kubeconfig", "approved_plan"]
_PLAIN_VARIABLE = re.compile(rf"{PREFIX}({'|'.join(_PLAIN_KEYS)})={_PLAIN_VALUE}", re.ASCII)
_REPEATED_OPTIONS = (
    ("-i", "--inventory"),
    ("-f", "--forks"),
    ("--vault-id",),
    ("--vault-password-file", "--vault-pass-file"),
)


@dataclass(frozen=True)
class CommandLine:
    """An ansible-playbook command that is safe to print, without --check, --diff and --verbose."""

    program: str
    playbook: str
    options: tuple[str, ...]
    extra_vars: tuple[str, ...]  # each is @FILE or NAME=VALUE
    limit: str = ""
    account_variables: tuple[str, ...] = ()  # the environment variables that are set and can choose the account

    @property
    def runs_our_playbook(self) -> bool:
        """False for a user's own playbook, which may hold the cluster's variables itself."""
        if self.playbook in (f"{_COLLECTION}.{name}" for name in _PLAYBOOKS):
            return True
        path = Path(self.playbook).resolve()
        return path.stem in _PLAYBOOKS and path.parent in (_ROOT, _ROOT / "playbooks")

    def sets(self, variable: str) -> bool:
        """Return whether the command sets this variable itself, and not through a file."""
        return any(given.startswith(f"{variable}=") for given in self.extra_vars)

    def text(self, playbook: str | None, variables: Mapping[str, str | None], check: bool = False) -> str | None:
        """Return the command for another of our playbooks, or for the same one, with these variables changed.

        A variable that is None is taken out. The result is None if such a command might not work.
        """
        if playbook and not self.runs_our_playbook:
            return None
        added = [f"{name}={value}" for name, value in variables.items() if value is not None]
        if not all(map(_PLAIN_VARIABLE.fullmatch, added)):
            return None
        remaining = [given for given in self.extra_vars if given.partition("=")[0] not in variables]
        words = [self.program, self._spelling_of(playbook) if playbook else self.playbook, *self.options]
        words += ["--limit", self.limit] if self.limit else []
        for given in (*remaining, *added):
            words += ["-e", given]
        return shlex.join([*words, "--check"] if check else words)

    def _spelling_of(self, playbook: str) -> str:
        """Return the name of one of our playbooks, in the form that the running command uses.

        A checkout has `roll.yml`, and an installed collection has `slipway.cloud.roll`.
        """
        if self.playbook.endswith(".yml"):
            return str(Path(self.playbook).with_stem(playbook))
        return f"{_COLLECTION}.{playbook}"


def current_command(host: str, file: Mapping[str, Any]) -> CommandLine | None:
    """Return the running command, or None under ansible-runner, where AWX and not the user has typed it."""
    if "AWX_ISOLATED_DATA_DIR" in os.environ:
        return None
    command = parse_command(sys.argv, host, file["slipway_wait_for_ssh"], installs=bool(file.get("slipway_kubernetes")))
    return command and replace(command, account_variables=account_variables(file["slipway_provider"], os.environ))


def account_variables(provider: str, environment: Mapping[str, str]) -> tuple[str, ...]:
    """Return patterns, such as OS_*, for the variables in the environment that can choose the provider's account."""
    prefixes = registry.provider_named(provider).variable_prefixes
    return tuple(f"{prefix}*" for prefix in prefixes if any(name.startswith(prefix) for name in environment))


def parse_command(
    argv: Sequence[str], host: str, waits_for_ssh: bool = False, installs: bool = False
) -> CommandLine | None:
    """Return the command. If one of our playbooks runs on a fleet, the command is limited to this host's cluster.

    The result is None if the command has an option that is not known here, or a value that could be a secret.
    """
    if not argv or Path(argv[0]).name != "ansible-playbook":
        return None
    try:
        given, unknown = _parser().parse_known_args(argv[1:])
    except argparse.ArgumentError:
        return None
    extra_vars = [word for value in given.extra_vars for word in ([value] if value.startswith("@") else value.split())]
    if unknown or len(given.playbooks) != 1 or not all(map(_can_be_repeated, extra_vars)):
        return None

    options = ["--ask-vault-pass"] if given.ask_vault_pass else []
    for flag, *_aliases in _REPEATED_OPTIONS:
        for value in getattr(given, flag):
            options += [flag, value]
    command = CommandLine(_shortest_name(argv[0]), given.playbooks[0], tuple(options), tuple(extra_vars))
    if host == "localhost" or not command.runs_our_playbook:  # a user's playbook may have plays on other hosts
        return replace(command, limit=given.limit or "")
    # The wait for SSH and the installation are a play on the servers, and a limit applies to them too.
    groups = [group for group, is_used in (("awaiting_ssh", waits_for_ssh), (NODES_GROUP, installs)) if is_used]
    return replace(command, limit=",".join([host, *groups]))


def _shortest_name(program: str) -> str:
    """Return the program's name alone if PATH leads to the same file, and otherwise its path."""
    name = Path(program).name
    on_path = shutil.which(name)
    return name if on_path and Path(on_path).resolve() == Path(program).resolve() else program


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("playbooks", nargs="*")
    parser.add_argument("-e", "--extra-vars", action="append", default=[])
    parser.add_argument("-l", "--limit")
    parser.add_argument("-J", "--ask-vault-pass", "--ask-vault-password", action="store_true")
    parser.add_argument("-C", "--check", "-D", "--diff", "-v", "--verbose", action="count")
    for flags in _REPEATED_OPTIONS:
        parser.add_argument(*flags, action="append", default=[], dest=flags[0])
    return parser


def _can_be_repeated(extra_var: str) -> bool:
    if extra_var.startswith("@"):
        return not extra_var.startswith(("@/dev/", "@/proc/"))  # a pipe can be read only once
    return bool(_PLAIN_VARIABLE.fullmatch(extra_var))
