"""A group's user_data_file is read once, with the options."""

import json
from hashlib import sha256

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.model.resources import Server
from ansible_collections.slipway.cloud.plugins.module_utils.options.sections import to_dict
from ansible_collections.slipway.cloud.plugins.module_utils.provision.plan import plan_provision
from tests.unit.in_memory_cloud import InMemoryCloud, cluster_file

SCRIPT = "#!/bin/sh\necho hunter2\n"


@pytest.fixture(name="path")
def script_file(tmp_path):
    path = tmp_path / "init.sh"
    path.write_text(SCRIPT)
    return path


def with_user_data(**keys):
    return cluster_file(groups=[{"name": "cp", "role": "control_plane", "size": "small", "image": "ubuntu", **keys}])


def planned_server(file):
    plan = InMemoryCloud("digitalocean").ask(plan_provision, file)
    return next(change.resource for change in plan.changes if isinstance(change.resource, Server))


def test_planning_does_not_read_the_file_again(path):
    file = with_user_data(user_data_file=str(path))
    path.unlink()
    assert planned_server(file).launch.user_data == SCRIPT


def test_the_fingerprint_is_that_of_the_content(path):
    server = planned_server(with_user_data(user_data_file=str(path)))
    assert server.mark.attributes["data"] == sha256(SCRIPT.encode()).hexdigest()[:8]


def test_results_show_the_path_and_not_the_content(path):
    file = with_user_data(user_data_file=str(path))
    group = to_dict(file)["groups"][0]
    assert group["user_data_file"] == str(path)
    assert not hasattr(group["user_data_file"], "content")
    assert "hunter2" not in json.dumps(group) + repr(file)
