"""What the real ssh makes of the inventory's variables, for a server and for the jump. Nothing connects."""

import json
import shutil
import sys
from collections import defaultdict

import pytest

from ansible_collections.slipway.cloud.plugins.plugin_utils.inventory import build
from ansible_collections.slipway.cloud.plugins.plugin_utils.ssh.arguments import SshSettings
from tests.support.commands import Command

pytestmark = pytest.mark.skipif(not shutil.which("ssh"), reason="needs the ssh client")

# It records `ssh -G`. The real ssh then runs only if it has a ProxyCommand, which is this program again.
SSH = """#!{python}
import json, subprocess, sys
ssh = ["ssh", "-F", "/dev/null"]
shown = subprocess.run([*ssh, "-G", *sys.argv[1:]], stdout=subprocess.PIPE, text=True, check=True).stdout
with open({log!r}, "a") as log:
    print(json.dumps({{"arguments": sys.argv[1:], "shown": shown}}), file=log)
if "\\nproxycommand {program} " in shown:
    subprocess.run([*ssh, *sys.argv[1:]], stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
"""
ODD_PATH = """/keys/100% "my" it's $HOME `id` {{ 6 * 7 }}\\key"""


def cluster(name, number, user="debian", image_user=None):
    shared = {"zone": None, "status": "active", "ssh_user": user, "image_user": image_user}
    bastion = {"id": f"{name}0", "name": f"{name}-jump", "role": "bastion", "private_ip": "10.0.0.2"}
    worker = {"id": f"{name}1", "name": f"{name}-worker", "role": "worker", "private_ip": "10.0.0.3"}
    members = [shared | bastion | {"public_ip": f"192.0.2.{number}"}, shared | worker | {"public_ip": None}]
    return {"provider": "openstack", "cluster": name, "api": {}, "instance_groups": [{"name": "g", "members": members}]}


def connect(folder, clusters, way, *arguments, key=None, hosts="role_worker", **environment):
    """Run one command on the hosts, and return the settings of each ssh by its host key alias."""
    program, log = folder / "fake-ssh", folder / "calls"
    program.write_text(SSH.format(python=sys.executable, log=str(log), program=program))
    program.chmod(0o755)
    plays = [{"hosts": hosts, "gather_facts": False, "tasks": [{"ansible.builtin.raw": "true"}]}]
    if way == "file":
        (folder / "hosts.yml").write_text(build("openstack", clusters, settings=SshSettings(key)).as_yaml())
        arguments = ("-i", str(folder / "hosts.yml"), *arguments)
    else:
        (folder / "key").write_text(key or "")
        path = f"{{{{ lookup('file', '{folder}/key') }}}}"
        tasks = [{"slipway.cloud.add_members": {"cluster": one, "private_key_file": path}} for one in clusters]
        plays.insert(0, {"hosts": "localhost", "gather_facts": False, "tasks": tasks})
    (folder / "play.yml").write_text(json.dumps(plays))
    environment |= {"ANSIBLE_SSH_EXECUTABLE": str(program), "ANSIBLE_SSH_CONTROL_PATH_DIR": "/tmp"}
    Command(["ansible-playbook", *arguments, str(folder / "play.yml")], environment, folder).wait().succeeded()
    found = {}
    for call in map(json.loads, log.read_text().splitlines()):
        settings = defaultdict(str, arguments=call["arguments"])
        for line in reversed(call["shown"].splitlines()):
            name, _space, value = line.partition(" ")
            settings[name] = value
        found[settings["hostkeyalias"].removeprefix("slipway-openstack-")] = settings
    return found


@pytest.mark.parametrize("way", ["file", "running"])
def test_each_server_has_its_own_host_key_and_connection_and_the_jump_has_the_key(tmp_path, way):
    found = connect(tmp_path, [cluster("a", 1), cluster("b", 2)], way, key=ODD_PATH)
    addresses = {"a0": "192.0.2.1", "a1": "10.0.0.3", "b0": "192.0.2.2", "b1": "10.0.0.3"}
    assert {alias: ssh["hostname"] for alias, ssh in found.items()} == addresses
    assert len({ssh["controlpath"] for ssh in found.values()}) == 4
    assert found["a0"]["arguments"][-3:] == ["-W", "[10.0.0.3]:22", "192.0.2.1"]
    for ssh in found.values():
        assert ssh["identityfile"] == ODD_PATH.replace("%", "%%")  # ssh replaces %% only when it opens the file
        assert (ssh["user"], ssh["stricthostkeychecking"], ssh["updatehostkeys"]) == ("debian", "accept-new", "false")
        assert (ssh["controlmaster"], ssh["controlpath"].endswith("-debian")) == ("auto", True)


def test_the_settings_of_a_later_run_reach_the_jump(tmp_path):
    found = connect(
        tmp_path,
        [cluster("a", 1, user=None, image_user="ubuntu")],
        "file",
        *("--private-key", "/my keys/id", "-u", "admin"),
        ANSIBLE_HOST_KEY_CHECKING="false",
        ANSIBLE_SSH_ARGS="-o UserKnownHostsFile=/dev/null",
    )
    names = ("identityfile", "user", "stricthostkeychecking", "userknownhostsfile")
    expected = ["/my keys/id", "admin", "false", "/dev/null"]
    assert {alias: [ssh[name] for name in names] for alias, ssh in found.items()} == {"a0": expected, "a1": expected}


def test_what_the_user_sets_is_kept(tmp_path):
    (tmp_path / "group_vars").mkdir()
    variables = {"ansible_ssh_private_key_file": "/{{ 'mine' }}", "ansible_ssh_common_args": "-o Port=2222"}
    (tmp_path / "group_vars/all.yml").write_text(json.dumps(variables))
    found = connect(
        tmp_path,
        [cluster("a", 1, user=None, image_user="ubuntu"), cluster("b", 2)],
        "running",
        "--ssh-extra-args=-o StrictHostKeyChecking=yes",
        key="/ours",
        hosts="a-worker,b-jump",
    )
    assert {alias: (ssh["identityfile"], ssh["user"]) for alias, ssh in found.items()} == {
        "a0": ("/mine", "ubuntu"),
        "a1": ("/mine", "ubuntu"),
        "b0": ("/mine", "debian"),
    }
    assert (found["b0"]["port"], found["b0"]["stricthostkeychecking"]) == ("2222", "true")
