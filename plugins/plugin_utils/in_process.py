"""Does a module's work in Ansible's own worker process, where that is the Python it would be run with anyway.

Packing, unpacking and compiling the collection for every task otherwise takes longer than most tasks' requests.
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.module_utils.common.json import Direction, get_module_encoder
from ansible.utils.display import Display

from ..module_utils.run.ansible_module import COMMON_SPEC, result_of
from ..module_utils.run.module_run import ModuleRun, Work
from .progress import ProgressAction

# Set to anything, every task runs as an ordinary module.
OPT_OUT_VARIABLE = "SLIPWAY_SEPARATE_PROCESS"


class InProcessAction(ProgressAction):
    spec: Mapping[str, Any]
    work: Work

    def _execute_module(self, task_vars: Mapping[str, Any], **settings: Any) -> Any:
        environment: dict[str, Any] = {}
        self._compute_environment_string(environment)
        if self._would_run_here(task_vars, environment):
            with _as_for_a_module(environment, self._loader.get_basedir()):
                checked = ArgumentSpecValidator({**COMMON_SPEC, **self.spec}).validate(_untagged(self._task.args))
                # Ansible's own module explains bad options best, and masks the secrets among them.
                if not checked.error_messages:
                    return self._work(checked.validated_parameters)
        return super()._execute_module(task_vars=task_vars, **settings)

    def _would_run_here(self, task_vars: Mapping[str, Any], environment: Mapping[str, Any]) -> bool:
        task = self._task
        host_vars = (
            task_vars.get("ansible_delegated_vars", {}).get(task.delegate_to, {}) if task.delegate_to else task_vars
        )
        return (
            self._connection.transport == "local"
            and not (task.async_val or self._connection.become)
            and self._templar.template(host_vars.get("ansible_python_interpreter")) == sys.executable
            and not any(name.startswith(("PYTHON", "LD_")) for name in environment)  # too late for these
            and not environment.get(OPT_OUT_VARIABLE, os.environ.get(OPT_OUT_VARIABLE))
        )

    def _work(self, params: Mapping[str, Any]) -> Any:
        run = ModuleRun(params, check_mode=self._task.check_mode, diff=self._task.diff)
        result = result_of(run, self.work)
        for warning in () if self._task.no_log else run.warnings:
            Display().warning(warning)
        return _untagged(result)


def _untagged(value: Any) -> Any:
    """As a module gets and returns it: vault values are open, and no text is trusted as a template."""
    return json.loads(json.dumps(value, cls=get_module_encoder("legacy", Direction.CONTROLLER_TO_MODULE)))


@contextmanager
def _as_for_a_module(environment: Mapping[str, Any], folder: str) -> Iterator[None]:
    """The worker may go on to a loop's next item, so both are put back."""
    inherited = dict(os.environ)
    os.environ.update({name: str(value) for name, value in environment.items()})
    try:
        with chdir(folder):
            yield
    finally:
        os.environ.clear()
        os.environ.update(inherited)
