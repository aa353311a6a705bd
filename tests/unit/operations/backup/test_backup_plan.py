"""A backup that could not be restored is refused, so that it never replaces a good one."""

import pytest

from ansible_collections.slipway.cloud.plugins.action.backup_plan import ActionModule
from ansible_collections.slipway.cloud.plugins.module_utils.model.errors import CloudError
from ansible_collections.slipway.cloud.plugins.module_utils.options.cluster_file import ClusterFile
from ansible_collections.slipway.cloud.plugins.plugin_utils.operations.action import Operation
from tests.unit.operations.backup.test_restore_plan import OLD, cluster


def plan(folder, alarms):
    servers = cluster({"cp-1": OLD | {"cluster": {"nodes": {}}, "etcd": {"alarms": alarms}}})
    file = ClusterFile(backup_file=str(folder / "shop.backup"), backup_password="a long password")
    return ActionModule.plan(None, Operation(servers, file, {}, {}, {}, check_mode=False))


def test_an_alarm_of_etcd_refuses_the_backup(tmp_path):
    assert plan(tmp_path, []).result == {"server": "cp-1"}
    with pytest.raises(CloudError, match=r"alarm NOSPACE.*cannot be restored"):
        plan(tmp_path, ["NOSPACE"])
