"""The wait for SSH and cloud-init, on a clock of its own. The texts are those of OpenSSH 9.2."""

from pathlib import Path

import pytest
import yaml
from ansible.template import Templar, trust_as_template

from ansible_collections.slipway.cloud.plugins.plugin_utils.ssh.failures import Route
from ansible_collections.slipway.cloud.plugins.plugin_utils.ssh.wait import NoConnection, Wait

PUBLIC, PRIVATE = Route("192.0.2.3"), Route("10.0.0.3", is_private=True)
BEHIND = Route("10.0.0.3", "192.0.2.1", is_private=True)
CLOSED = "kex_exchange_identification: Connection closed by remote host\r\nConnection closed by UNKNOWN port 65535"
CHANGED = (
    "@@@@@@@@@@@\r\nOffending ED25519 key in /my home/known_hosts:2\r\n"
    "Host key for slipway-x-7 has changed and you have requested strict checking.\r\nHost key verification failed.\r\n"
)
DENIED = "debian@192.0.2.3: Permission denied (publickey)."
TIMED_OUT = "ssh: connect to host {} port 22: Connection timed out\r\n".format
READY = "slipway-status:0\n"


def wait(route, *replies, is_booting=True, seconds=600):
    """Return the outcome, the seconds and the commands of a wait. The last reply is repeated."""
    sleeps, calls = [], []

    def execute(_script, has_failed):
        reply = replies[min(len(calls), len(replies) - 1)]
        calls.append(has_failed)
        if isinstance(reply, Exception):
            raise reply
        return reply

    waiting = Wait("shop-cp-1", route, seconds, 300, is_booting, clock=lambda: sum(sleeps), sleep=sleeps.append)
    return waiting.run(execute), sum(sleeps), calls


@pytest.mark.parametrize(
    ("route", "output", "words", "seconds"),
    [
        (PUBLIC, TIMED_OUT("192.0.2.3"), "slipway_ssh.allowed_cidrs", 600),
        (PUBLIC, "ssh: connect to host 192.0.2.3 port 22: Connection refused", "Nothing listens", 600),
        (PRIVATE, TIMED_OUT("10.0.0.3"), "role: bastion", 600),
        (BEHIND, TIMED_OUT("192.0.2.1") + CLOSED, "The bastion 192.0.2.1 does not answer", 600),
        (BEHIND, "Stdio forwarding request failed\r\n" + CLOSED, "does not answer through the bastion", 600),
        (BEHIND, "channel 0: open failed: administratively prohibited", "AllowTcpForwarding", 600),
        (PUBLIC, DENIED, "The server refused the login as debian", 60),
        (
            BEHIND,
            f"core@192.0.2.1: Permission denied (publickey).\r\n{CLOSED}",
            "bastion refused the login as core",
            60,
        ),
        (PUBLIC, "Received disconnect: Too many authentication failures", "fewer keys", 60),
        (PUBLIC, f'Load key "/id": bad permissions\r\n{DENIED}', "cannot use the key /id: bad permissions", 0),
        (PUBLIC, CHANGED, "ssh-keygen -f '/my home/known_hosts' -R slipway-x-7", 0),
        (BEHIND, CHANGED, "host key of the server has changed", 0),
        (BEHIND, CHANGED + CLOSED, "host key of the bastion 192.0.2.1 has changed", 0),
        (PUBLIC, "Host key verification failed.", "StrictHostKeyChecking", 0),
        (PUBLIC, "command-line: line 0: Bad configuration option: x", "Bad configuration option", 0),
    ],
)
def test_a_failure_names_its_cause_and_lasts_only_while_it_may_end(route, output, words, seconds):
    outcome, waited, _calls = wait(route, NoConnection(output))
    assert (outcome.reachable, seconds <= waited < seconds + 5) == (False, True)
    assert outcome.problem.startswith(f"Server shop-cp-1 ({route.address})")
    assert words in outcome.problem.splitlines()[0]


def test_a_booting_server_may_refuse_at_first_but_a_running_one_may_not():
    replies = [*[NoConnection(TIMED_OUT("192.0.2.3"))] * 60, NoConnection(DENIED), "Please wait", READY]
    assert wait(PUBLIC, *replies)[0].problem == ""
    outcome, waited, _calls = wait(PUBLIC, *replies[-3:], is_booting=False)
    assert (outcome.reachable, waited) == (False, 0)


def test_a_user_without_a_shell_is_explained():
    problem = wait(PUBLIC, 'Please login as the user "ubuntu" rather than the user "root".')[0].problem
    assert "slipway_ssh.user" in problem
    assert 'the user "ubuntu"' in problem


def test_the_first_failure_behind_a_bastion_is_repeated_to_see_the_jumps_errors():
    outcome, _waited, calls = wait(BEHIND, NoConnection(CLOSED), NoConnection(CHANGED + CLOSED), seconds=0)
    assert (calls, "host key of the bastion" in outcome.problem) == ([False, True], True)


@pytest.mark.parametrize(("status", "words"), [(0, ""), (2, ""), (1, "cloud-init failed"), (124, "after 300 s")])
def test_cloud_init_takes_one_command(status, words):
    outcome, waited, calls = wait(PUBLIC, f"Welcome\nslipway-status:{status}\n")
    assert (outcome.reachable, waited, len(calls)) == (True, 0, 1)
    assert (words in outcome.problem, bool(outcome.problem)) == (True, bool(words))


def test_an_error_of_cloud_init_can_be_a_warning_but_an_unfinished_cloud_init_cannot():
    lenient = Wait("shop-cp-1", PUBLIC, 600, 300, True, fails_on_cloud_init_error=False)
    failed = lenient.run(lambda *_arguments: "slipway-status:1")
    assert (failed.problem, "cloud-init failed, but the run goes on" in failed.warning) == ("", True)
    assert "has not finished" in lenient.run(lambda *_arguments: "slipway-status:124").problem
    assert "-e inventory_wait_cloud_init_error=warn" in wait(PUBLIC, "slipway-status:1")[0].problem


def test_the_log_is_shown_without_the_lines_that_quote_user_data():
    shown = ["E: Unable to locate package ngnix", "12:00:01,023 - util.py[WARNING]: Running module scripts-user failed"]
    hidden = [
        "+ login --token hunter2",
        "12:00:00,001 - util.py[WARNING]: Failed to shellify [{'token': 'hunter2'}] into file runcmd",
        "    token: hunter2",
        "TypeError: Unable to shellify type 'dict'. Got: {'token': 'hunter2'}",
    ]
    problem = wait(PUBLIC, "\n".join([*hidden, *shown, "slipway-status:1"]))[0].problem
    assert problem.splitlines()[2:] == shown


@pytest.mark.parametrize(
    ("group", "installs", "expected"),
    [("cp", True, "warn"), ("empty", True, "warn"), ("text", True, "fail"), ("7", True, "fail"), ("cp", False, "fail")],
)
def test_the_playbook_only_warns_for_a_node_without_user_data(group, installs, expected):
    def evaluated(text, **variables):
        return Templar(variables=variables).template(trust_as_template(text))

    provision, install = yaml.safe_load((Path(__file__).parents[3] / "playbooks/provision.yml").read_text())
    facts = provision["tasks"][0]["block"][1]["ansible.builtin.set_fact"]
    groups = [{"name": "cp"}, {"name": "empty", "user_data": None}]
    groups += [{"name": "text", "user_data": "#!/bin/sh"}, {"name": 7, "user_data_file": "/a"}]
    names = evaluated(facts["kubernetes_groups_with_user_data"], provision_file={"slipway_groups": groups})
    node = {"kubernetes_cluster_host": "eu", "hostvars": {"eu": {"kubernetes_groups_with_user_data": names}}}
    choice = install["tasks"][0]["vars"]["inventory_wait_cloud_init_error"]
    assert evaluated(choice, slipway_group=group, **(node if installs else {})) == expected
