"""The work of cluster_plan: read the cluster file, observe once, and plan a whole playbook without writing."""

from __future__ import annotations

import json
from dataclasses import asdict

from ..core import describe
from ..core.errors import CloudError, Failures
from ..core.progress import printable
from ..inputs import empty_keys
from ..inputs.cleanup_options import TeardownFile
from ..inputs.cluster_file import PREFIX, ClusterFile
from ..inputs.output_files import output_problem, write_output
from ..inputs.saved_plan import overwrite_problem, read_saved_plan
from ..inputs.sections import read_section, written
from ..planners.provision import group_options
from .job import Job
from .kubeconfig import attach
from .provision import provision_goal
from .roll import roll_goal
from .teardown import teardown_goal

_SAVE_PLAN, _APPROVED_PLAN = f"{PREFIX}save_plan", f"{PREFIX}approved_plan"
_GOALS = {"provision": provision_goal, "roll": roll_goal, "teardown": teardown_goal}


def cluster_plan(job: Job) -> None:
    job.result["plan"] = []
    problems: list[CloudError] = []
    file = _read_file(job, problems)
    _declare(job, file, problems)
    if job.params["goal"] != "teardown" and file.provider:  # teardown does without an API server that is gone
        try:
            attach(job, file.kubeconfig)
        except CloudError as error:
            raise Failures([*problems, error]) from None
    plan = _GOALS[job.params["goal"]](job, file, problems)
    entries, kept = describe.entries(plan.changes), describe.kept_entries(plan.kept)
    *table, totals = describe.lines(entries, kept)
    heading, notices = job.place.heading(file.cluster), [f"! {one}" for one in job.result["notices"]]
    lines = [printable(line) for line in (heading, *job.result.get("lines", ()), *table, *notices, totals)]
    job.warn(*plan.warnings, *map(str, plan.obstacles))
    job.result |= {
        # In a real run it is the later tasks that change things.
        "changed": job.check_mode and bool(entries),
        "plan": entries,
        "kept": kept,
        "lines": lines,
        "cluster_file": written(file, PREFIX),
    }
    if job.diff and job.check_mode:
        job.result["diff"] = {"prepared": "\n".join(lines) + "\n"}
    if file.save_plan:
        # The lines are for the person who approves the file. Nothing reads them back.
        text = json.dumps({**job.result["saved_plan"], "lines": lines}, indent=2, ensure_ascii=False)
        write_output(_SAVE_PLAN, file.save_plan, text + "\n")


def _declare(job: Job, file: ClusterFile, problems: list[CloudError]) -> None:
    """Tell the check for dangerous changes what the file says."""
    goal = job.params["goal"]
    empty = empty_keys.in_cluster_file(job.params["cluster_file"] or {})
    job.declare(prefix=PREFIX, goal=goal, cluster=file.cluster, empty_keys=(*job.request.empty_keys, *empty))
    job.declare(protected=file.protected, api_port=file.api.port)
    if goal != "teardown":
        job.declare(groups=group_options(file), is_roll=goal == "roll")
        job.declare(network=file.network.existing, subnet=file.network.subnet)
    try:
        job.declare(approved=read_saved_plan(_APPROVED_PLAN, file.approved_plan) or job.request.approved)
    except CloudError as error:
        problems.append(error)
    if any(key.label == _APPROVED_PLAN for key in empty_keys.in_options(job.params["cluster_file"] or {})):
        job.warn(f"{_APPROVED_PLAN} is empty, so this run is not held to an approved plan.")
    if file.save_plan and not job.check_mode:
        cause = "a plan is saved only in check mode, and this run would change the cluster"
        problems.append(CloudError(_SAVE_PLAN, cause, f"Add --check, or leave {_SAVE_PLAN} out to make the changes"))
    elif file.save_plan:
        problem = output_problem(_SAVE_PLAN, file.save_plan) or overwrite_problem(_SAVE_PLAN, file.save_plan)
        problems += [problem] if problem else []


def _read_file(job: Job, problems: list[CloudError]) -> ClusterFile:
    """The file's own cluster, provider, region and credentials come before the module's options."""
    shared = {PREFIX + name: job.params[name] for name in ("cluster", "provider", "region") if job.params[name]}
    given = {name: value for name, value in (job.params["cluster_file"] or {}).items() if value not in (None, "")}
    kind = TeardownFile if job.params["goal"] == "teardown" else ClusterFile
    file = read_section(kind, shared | given, "", problems, PREFIX)
    if not file.provider and f"{PREFIX}provider" not in shared | given:
        problems.append(CloudError(f"{PREFIX}provider", "it is required", "Give openstack, digitalocean or scaleway"))
    connection = {"provider": file.provider, "region": file.region, "timeout": file.timeout, **asdict(file.credentials)}
    connection["kube_context"] = file.kube_context
    job.params |= {name: value for name, value in connection.items() if value}
    return file
