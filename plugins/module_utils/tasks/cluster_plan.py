"""The work of cluster_plan: read the cluster file, observe once, and plan a whole playbook without writing."""

from __future__ import annotations

from dataclasses import asdict

from ..core import describe
from ..core.errors import CloudError, Failures
from ..inputs.cleanup_options import TeardownFile
from ..inputs.cluster_file import PREFIX, ClusterFile
from ..inputs.sections import read_section, written
from .job import Job
from .kubeconfig import attach
from .provision import provision_goal
from .roll import roll_goal
from .teardown import teardown_goal

_GOALS = {"provision": provision_goal, "roll": roll_goal, "teardown": teardown_goal}


def cluster_plan(job: Job) -> None:
    job.result["plan"] = []
    problems: list[CloudError] = []
    file = _read_file(job, problems)
    if job.params["goal"] != "teardown" and file.provider:  # teardown does without an API server that is gone
        try:
            attach(job, file.kubeconfig)
        except CloudError as error:
            raise Failures([*problems, error]) from None
    plan = _GOALS[job.params["goal"]](job, file, problems)
    entries, kept = describe.entries(plan.changes), describe.kept_entries(plan.kept)
    lines = [*job.result.get("lines", ()), *describe.lines(entries, kept)]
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
