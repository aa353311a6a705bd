"""What cluster_plan does for restore.yml. The cloud's part of a restore is a provision that replaces lost servers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from ...model.errors import CloudError, some
from ...options.cluster_file import PREFIX, ClusterFile
from ...options.kubernetes import KEY
from ...options.sections import has_bad_value_in
from ...provision.goal import provision_goal
from ...resources.cluster_protection import is_protected
from ...results.types import ProvisionPlanResult
from ...run.module_run import ModuleRun


def restore_goal(run: ModuleRun, file: ClusterFile, problems: Sequence[CloudError]) -> ProvisionPlanResult:
    """Return the plan of a provision, with the keys that the other playbooks for a running cluster get too."""
    problems = list(problems)
    if not (file.kubernetes or any(has_bad_value_in(problem, [KEY]) for problem in problems)):
        problems.append(CloudError(KEY, "restore.yml needs it", "Give the file with which the cluster was installed"))
    # Check mode needs no confirmation, but it reports a wrong one.
    if file.cluster and file.confirm != file.cluster and (file.confirm or not run.check_mode):
        cause = f"the confirmation {file.confirm!r} is not its name" if file.confirm else "its restore is not confirmed"
        remedy = f"A restore undoes every change since the backup. To confirm, add -e {PREFIX}confirm={file.cluster}"
        problems.append(CloudError(f"Cluster {file.cluster!r}", cause, remedy))
    result = provision_goal(run, file, problems)
    servers = [(entry["action"], entry["name"]) for entry in result["plan"] if entry["kind"] == "server"]
    if removed := [name for action, name in servers if action == "delete" and ("create", name) not in servers]:
        cause = f"the cluster file would remove {some(removed)}, and a restore removes no servers"
        remedy = "Restore with a file that keeps them and run provision.yml afterwards, or delete them yourself"
        raise CloudError(f"Cluster {file.cluster!r}", cause, remedy)
    more = {
        "goal": "restore",
        "cluster": file.cluster,
        "provider": file.provider,
        "region": run.place.region,
        "protected": run.ask(lambda state: is_protected(state, file.cluster)),
    }
    return cast(ProvisionPlanResult, {**result, **more})
