"""Run the collection: a module inside this process, or Ansible's real commands."""

import importlib
import io
import json
import os
import subprocess
import sys
import tempfile
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock

import psutil
from ansible.module_utils.common import warnings
from ansible.module_utils.testing import patch_module_args

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(sys.executable).parent
COMMAND_TIMEOUT_SECONDS = 900


def modules_on_servers():
    """The names of the modules that run on a cluster's servers. They need no action, and their own tests run them."""
    sources = {path.stem: path.read_text() for path in ROOT.glob("plugins/modules/*.py")}
    return {name for name, source in sources.items() if "module_utils.on_server" in source}


def import_plugin(name, folder="modules"):
    return importlib.import_module(f"ansible_collections.slipway.cloud.plugins.{folder}.{name}")


def run_module(name, options, environment, check=False):
    """The module's result, failed or not, with `warnings` as plain text. An uncaught exception passes through."""
    module = import_plugin(name)
    internal = {"_ansible_check_mode": check, "_ansible_diff": True, "_ansible_module_name": name}
    with (
        mock.patch.dict(os.environ, environment),
        # Ansible expects one module per process, and would hand these on to the next.
        mock.patch.dict(warnings._global_warnings, clear=True),
        mock.patch.dict(warnings._global_deprecations, clear=True),
        # Once a test has imported the controller's code, Ansible would print warnings instead of returning them.
        mock.patch("ansible.module_utils._internal.is_controller", False),
        patch_module_args({**options, **internal}),
        redirect_stdout(io.StringIO()) as output,
    ):
        with suppress(SystemExit):
            module.main()
        messages = list(warnings.get_warning_messages())
    return {"changed": False, **json.loads(output.getvalue()), "warnings": messages}


@dataclass(frozen=True)
class Run:
    rc: int
    output: str
    changed: int | None = None  # None if the run never got to its recap
    stats: dict = field(default_factory=dict, repr=False)  # what set_stats published
    tasks: list = field(default_factory=list, repr=False)  # {name, action, result} of each task that ran

    @property
    def result(self):
        """The last task's result: for an ad-hoc call, the module's."""
        return self.tasks[-1]["result"]

    def succeeded(self):
        assert self.rc == 0, self.output
        return self


class Command:
    """One of Ansible's commands, started in the root of the checkout."""

    def __init__(self, arguments, environment, folder):
        folder = Path(tempfile.mkdtemp(prefix="run-", dir=folder))
        self._log, self._record = folder / "output.log", folder / "record.json"
        environment = {
            **os.environ,
            "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
            "ANSIBLE_CONFIG": str(ROOT / "ansible.cfg"),
            "ANSIBLE_NOCOLOR": "1",
            "ANSIBLE_INTERNAL_POLL_INTERVAL": "0.02",  # the default keeps a core busy while a task waits
            "ANSIBLE_CALLBACK_PLUGINS": str(Path(__file__).with_name("callbacks")),
            "ANSIBLE_LOAD_CALLBACK_PLUGINS": "1",
            "RECORD_RUN_FILE": str(self._record),
            **environment,
        }
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                arguments, cwd=ROOT, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    @property
    def output(self):
        """What it has printed so far."""
        return self._log.read_text(errors="replace")

    def wait(self, timeout=COMMAND_TIMEOUT_SECONDS):
        try:
            self.process.wait(timeout)
        finally:
            self.kill()
        record = json.loads(self._record.read_text()) if self._record.exists() else {}
        return Run(self.process.returncode, self.output, **record)

    def kill(self):
        """End it with all its descendants. Ansible's workers leave its process group, so a group's signal misses."""
        if self.process.poll() is not None:
            return
        with suppress(psutil.NoSuchProcess):
            command = psutil.Process(self.process.pid)
            command.suspend()
            for process in [*command.children(recursive=True), command]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
