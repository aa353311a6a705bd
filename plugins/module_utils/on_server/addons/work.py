"""Does the work of the module kubernetes_addons on a server of the control plane."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping
from typing import Any

from .install import Installer, retrying
from .programs import AddonError, Programs, end_of
from .record import observe


def do_work(work: Mapping[str, Any] | None, kubeconfig: str, timeout: int, parent_folder: str) -> dict[str, Any]:
    """Carry out the steps in `work`, or only observe the cluster if there is none. Return the module's result."""
    with tempfile.TemporaryDirectory(dir=parent_folder) as folder:
        programs = Programs(kubeconfig, folder, timeout)
        installer, subject = Installer(programs), "Addons"
        try:
            programs.lock()
            if work is None:
                installed: dict[str, Any] = {}
                retrying(lambda: installed.update(observe(programs)), timeout)
                return {"changed": False, "installed": installed}
            installer.start(work["pod_network"], has_steps=bool(work["steps"]))
            for step in work["steps"]:
                subject = f"Addon {step['name']}"
                installer.install(step)
        except AddonError as error:
            output = f" The output ends with:\n{end_of(error.output, installer.secrets)}" if error.output else ""
            return {"failed": True, "msg": f"{subject}: {error}{output}", "finished": installer.finished}
        finally:
            programs.unlock()
    return {"changed": True, "finished": installer.finished}
