"""A playbook that changes servers saves its plan, and makes only the dangerous changes that an approved plan lists."""

import json

import pytest

from ansible_collections.slipway.cloud.plugins.filter.artifact import artifact
from ansible_collections.slipway.cloud.plugins.module_utils.model.errors import CloudError
from ansible_collections.slipway.cloud.plugins.module_utils.model.place import Place
from ansible_collections.slipway.cloud.plugins.module_utils.options.cluster_file import ClusterFile
from ansible_collections.slipway.cloud.plugins.module_utils.options.saved_plan import (
    REPLACE,
    DangerousChange,
    SavedPlan,
)
from ansible_collections.slipway.cloud.plugins.module_utils.options.sections import to_dict
from ansible_collections.slipway.cloud.plugins.plugin_utils.operations.action import (
    Operation,
    OperationPlan,
    _checked_result,
)

PASSWORD = "do-not-show-this"


def planned(backup, check_mode=False, **keys):
    file = ClusterFile(cluster="shop", provider="scaleway", backup_password=PASSWORD, **keys)
    cloud = {"goal": "restore", "place": "Cluster shop", "cluster_file": to_dict(file, "slipway_")}
    cloud["saved_plan"] = SavedPlan("restore", "shop", Place("scaleway", "fr-par", "1"), ()).as_data()
    dangerous = {DangerousChange(REPLACE, "etcd", "shop", backup): f"restore {backup}"}
    plan = OperationPlan(["Restore it."], True, dangerous, result={"for_the_servers": PASSWORD})
    return _checked_result(Operation(None, file, cloud, {}, {}, check_mode), plan)


def test_a_saved_plan_approves_only_its_own_change(tmp_path):
    path = tmp_path / "plan.json"
    assert planned("monday", check_mode=True, save_plan=str(path))["changed"]
    assert json.loads(path.read_text())["lines"] == ["Restore it."]
    assert not planned("monday", approved_plan=str(path))["changed"]
    with pytest.raises(CloudError, match="would restore tuesday, which the approved plan does not list"):
        planned("tuesday", approved_plan=str(path))


def test_the_artifact_approves_the_change_and_has_nothing_else_of_the_result():
    published = artifact(planned("monday", check_mode=True), "restore", "localhost")
    assert planned("monday", approved_plan=published["report_restore_plan"]["shop"]["saved_plan"])["has_changes"]
    assert PASSWORD not in json.dumps(published)
