"""A command that the fork server runs behaves as one that was started directly."""

import json

import psutil
import pytest

from tests.support.cloud import wait_until

ADHOC = ("ansible", "localhost", "-m")
# The lookup runs in Ansible's worker, so the shell's parent is that worker.
PRINT_WORKER = ("debug", "-a", json.dumps({"msg": "{{ lookup('pipe', 'ps -ww -o args= -p $PPID') }}"}))


def test_a_command_is_forked_from_the_server(scaleway):
    assert "fork_server/server.py" in scaleway.start(*ADHOC, *PRINT_WORKER).wait().succeeded().result["msg"]


@pytest.mark.plain_ansible
def test_a_plain_test_starts_ansible_itself(scaleway):
    assert "bin/ansible localhost" in scaleway.start(*ADHOC, *PRINT_WORKER).wait().succeeded().result["msg"]


def test_each_command_has_its_own_environment_and_exit_status(scaleway):
    def fail(**environment):
        run = scaleway.start(*ADHOC, "fail", "-a", "msg=[{{lookup('env','COLOUR')}}]", **environment).wait()
        return run.rc, run.result["msg"]

    assert [fail(COLOUR="red"), fail()] == [(2, "[red]"), (2, "[]")]


def test_a_killed_command_leaves_no_process(scaleway, tmp_path):
    pid_file = tmp_path / "pid"
    message = f"{{{{ lookup('pipe', 'echo $$ > {pid_file}; exec sleep 600') }}}}"
    command = scaleway.start(*ADHOC, "debug", "-a", json.dumps({"msg": message}))
    sleeper = psutil.Process(int(wait_until(lambda: pid_file.exists() and pid_file.read_text(), "the task to start")))
    command.kill()

    def has_ended():
        try:
            return sleeper.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(has_ended, "the task's process to end", timeout=60)
