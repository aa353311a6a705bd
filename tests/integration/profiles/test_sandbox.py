"""`make sandbox PROFILE=NAME` writes a cluster file that works with the variables that it exports."""

from contextlib import ExitStack

import pytest
import yaml

from tests.sandbox.__main__ import open_account
from tests.support import profiles
from tests.support.commands import run_module


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if name == "restricted" else pytest.mark.soak) for name in profiles.NAMES]
)
def test_the_written_file_can_be_planned(lab, tmp_path, name):
    (tmp_path / "openstack").symlink_to(lab.state)
    with ExitStack() as cleanup:
        variables = open_account(tmp_path, name.replace("_", "-"), cleanup)
        environment = {"SLIPWAY_PACE": "0.1", **{key: str(value) for key, value in variables.items()}}
        file = yaml.safe_load((tmp_path / "cluster.yml").read_text())
        result = run_module("cluster_plan", {"cluster_file": file}, environment, check=True)
    assert result["changed"], result.get("msg")
