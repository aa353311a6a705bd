"""Plans and reports are plain text under any configuration of Ansible, and the commands in them work."""

import json

from tests.support.commands import ROOT

JSON_CALLBACK = """
import json
from ansible.plugins.callback import CallbackBase

class CallbackModule(CallbackBase):
    CALLBACK_VERSION, CALLBACK_TYPE, CALLBACK_NAME = 2.0, "stdout", "only_json"

    def v2_runner_on_ok(self, result):
        self._display.display(json.dumps(result.result.get("lines")))
"""


def test_a_plan_is_plain_text_under_the_default_callback_and_its_command_applies_it(digitalocean):
    cloud = digitalocean
    (cloud.folder / "empty.cfg").touch()
    settings = {
        "ANSIBLE_CONFIG": str(cloud.folder / "empty.cfg"),
        "ANSIBLE_COLLECTIONS_PATH": str(ROOT / "collections"),
    }
    file = cloud.folder / "my cluster.json"
    file.write_text(json.dumps(cloud.cluster_file(workers=2)))

    def run(*command):
        return cloud.start(*command, **settings).wait().succeeded().output.splitlines()

    check = ("ansible-playbook", "slipway.cloud.provision", "-e", f"@{file}", "--check", "--diff")
    plan = run(*check)
    created = [line.split() for line in plan if line.startswith("+ ")]
    assert [words[2] for words in created if words[1] == "server"] == ["shop-cp-1", "shop-workers-1", "shop-workers-2"]
    assert plan.count(f"Plan: {len(created)} to create, 0 to update, 0 to delete.") == 1
    assert not [line for line in plan if " of new " in line]

    applied = run(
        "sh",
        "-c",
        plan[plan.index("To apply this plan, run this with the same DIGITALOCEAN_* environment variables:") + 1],
    )
    assert f"Done: {len(created)} created, 0 updated, 0 deleted." in applied
    assert f"  ssh root@{cloud.server('shop-cp-1')['public_ip']}" in applied

    [line] = [line for line in run(*check) if line.startswith(("Cluster ", "Plan", "To apply"))]
    assert line.endswith(": nothing to change.")
    ad_hoc = run(
        "ansible", "localhost", "-m", "slipway.cloud.cluster_info", "-a", f"provider=digitalocean region={cloud.region}"
    )
    assert "Found 1 cluster:" in ad_hoc

    provision = check[:4]
    assert "The cluster is now protected." in run(*provision, "-e", "slipway_protected=true")
    assert "! This removes the cluster's protection." in run(*check, "-e", "slipway_protected=false")


def test_show_honours_no_log_and_keeps_a_json_callbacks_output_valid(digitalocean):
    folder = digitalocean.folder
    (folder / "only_json.py").write_text(JSON_CALLBACK)
    tasks = [
        {"slipway.cloud.show": {"lines": ["+ one\nline"]}},
        {"slipway.cloud.show": {"lines": ["hunter2"]}, "no_log": True},
    ]
    (folder / "show.yml").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))
    settings = {"ANSIBLE_STDOUT_CALLBACK": "only_json", "ANSIBLE_CALLBACK_PLUGINS": str(folder)}
    script = 'ansible-playbook "$0/show.yml" > "$0/stdout"'
    stderr = digitalocean.start("sh", "-c", script, str(folder), **settings).wait().succeeded().output
    assert [json.loads(line) for line in (folder / "stdout").read_text().splitlines()] == [["+ one?line"], None]
    assert stderr.split("\n") == ["", "+ one?line", ""]
