"""Observes, plans and applies the addons. It runs on the control node, and calls a module on one server."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ...model.addons import ClusterFacts
from ...model.errors import Failures
from ...options.kubernetes import read_kubernetes
from .checks import addon_problems
from .local_files import read_local_files, with_ca_text
from .plan import Installed, plan_addons

# Runs the module with the work to do, or with None to observe, and returns its result.
OnServer = Callable[[Mapping[str, Any] | None], dict[str, Any]]  # pylint: disable=unsupported-binary-operation


def ensure_addons(options: Mapping[str, Any], on_server: OnServer, *, check_mode: bool) -> dict[str, Any]:
    """Return the task's result. If nothing changes, no value and no file is sent to the server."""
    spec, cluster = read_kubernetes(options["kubernetes"]), ClusterFacts.of(options["cluster"], options["interface"])
    if problems := addon_problems(spec, cluster.provider):
        raise Failures(problems)
    spec, files = with_ca_text(spec), read_local_files(spec)

    observed = {"installed": options["installed"]} if options.get("installed") else on_server(None)
    if observed.get("failed"):
        return {**observed, "plan": [], "notices": []}
    plan = plan_addons(spec, cluster, files, Installed(**observed["installed"]), options.get("upgrade", False))
    result = {"changed": plan.changed, "plan": plan.lines, "notices": plan.notices}
    if plan.changed and not check_mode:
        applied = on_server({"pod_network": spec.pod_network, "steps": plan.steps})
        if applied.get("failed"):
            return {**applied, **result, "plan": plan.lines[: len(applied.get("finished", ()))]}
    return result
