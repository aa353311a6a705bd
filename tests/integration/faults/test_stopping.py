"""The real commands: what they show while they run, and what is left when they are stopped."""

import json
import os
import re
import signal
import threading
from contextlib import suppress

import ansible_runner
import psutil
import pytest

from ansible_collections.slipway.cloud.plugins.plugin_utils.progress import ProgressAction
from tests.integration.faults.life_cycle import Life
from tests.sandbox import faults
from tests.support.cloud import wait_until
from tests.support.commands import BIN, ROOT, import_plugin, modules_on_servers

NOT_ON_A_CLOUD = {
    "add_members.py",
    "backup_file.py",
    "backup_plan.py",
    "kubeconfig_file.py",
    "kubernetes_login.py",
    "kubernetes_plan.py",
    "kubernetes_roll_plan.py",
    "kubernetes_status.py",
    "kubernetes_upgrade_plan.py",
    "node_drain.py",
    "restore_plan.py",
    "show.py",
    "wait_for_server.py",
}
SEPARATE = "SLIPWAY_SEPARATE_PROCESS"
AS_MODULE, IN_WORKER = {SEPARATE: "1"}, {}


def balancer(cloud, cluster="shop", **more):
    options = {"provider": cloud.provider, "region": cloud.region, "cluster": cluster, "name": "web"}
    return {"slipway.cloud.load_balancer": {**options, "listeners": [{"port": 80}]}, **more}


def playbook(cloud, *tasks, hosts="localhost"):
    play = {"hosts": hosts, "connection": "local", "gather_facts": False, "tasks": list(tasks)}
    play["vars"] = {"ansible_python_interpreter": "{{ ansible_playbook_python }}"}
    path = cloud.folder / "play.yml"
    path.write_text(json.dumps([play]))
    return path


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def assert_all_end(cloud, processes):
    """Left alone, they would go on asking for half an hour."""
    assert processes
    assert any("AnsiballZ" in " ".join(command) for command in processes.values()) == (SEPARATE in cloud.env)
    try:
        wait_until(lambda: not any(map(is_running, processes)), "the run's processes to end", timeout=20)
    finally:
        for process in filter(is_running, processes):
            process.kill()
    cloud.proxy.clear()


def descendants(pid):
    """With their command lines."""
    return {one: one.as_dict(["cmdline"])["cmdline"] or [] for one in psutil.Process(pid).children(recursive=True)}


def test_every_module_has_the_action():
    modules, actions = (
        {path.name for path in (ROOT / "plugins" / kind).glob("*.py")} for kind in ("modules", "action")
    )
    on_servers = {f"{name}.py" for name in modules_on_servers()}
    modules -= on_servers
    assert modules == actions - on_servers
    for name in modules - NOT_ON_A_CLOUD:
        action = import_plugin(name.removesuffix(".py"), "action")
        assert issubclass(action.ActionModule, ProgressAction), name


def test_progress_is_live_names_its_cluster_and_respects_no_log(digitalocean):
    cloud = digitalocean
    for name in ("shop", "blog", "hush"):
        cloud.module("network", cluster=name)
    cloud.simulator.settings.stuck_load_balancers = 3
    task = balancer(cloud, "{{ inventory_hostname[5:] }}", no_log="{{ inventory_hostname == 'host-hush' }}")
    task["slipway.cloud.load_balancer"]["name"] = "{{ inventory_hostname[5:] }}-web"
    inventory = ("-i", "host-shop,host-blog,host-hush")
    command = cloud.start_playbook(playbook(cloud, task, hosts="all"), {}, args=inventory)

    def lines(name):
        return re.findall(rf"^\[{name}\] waiting for .*{name}-web.*: new, \d+ s$", command.output, re.MULTILINE)

    def is_well_under_way():
        assert command.process.poll() is None, command.output
        return len(cloud.balancers()) == 3

    wait_until(is_well_under_way, "three load balancers")
    said = {name: len(lines(name)) for name in ("shop", "blog")}
    wait_until(lambda: all(len(lines(name)) >= count + 3 for name, count in said.items()), "progress", timeout=60)
    assert "hush" not in command.output
    polls = [one for one in cloud.proxy.exchanges if one.method == "GET" and one.path.endswith("/load_balancers")]
    assert len(lines("shop")) + len(lines("blog")) < len(polls) / 2


@pytest.mark.parametrize(
    ("how", "where"),
    [
        pytest.param(signal.SIGINT, IN_WORKER, id="SIGINT-worker"),
        pytest.param(signal.SIGKILL, AS_MODULE, id="SIGKILL-module"),
        pytest.param(signal.SIGTERM, IN_WORKER, id="SIGTERM-worker", marks=pytest.mark.soak),
        pytest.param(signal.SIGKILL, IN_WORKER, id="SIGKILL-worker", marks=pytest.mark.soak),
        pytest.param(signal.SIGINT, AS_MODULE, id="SIGINT-module", marks=pytest.mark.soak),
        pytest.param(signal.SIGTERM, AS_MODULE, id="SIGTERM-module", marks=pytest.mark.soak),
    ],
)
def test_a_signal_to_ansible_alone_leaves_no_process(digitalocean, how, where):
    digitalocean.env |= where
    throttled = digitalocean.proxy.add(faults.rate_limit(), is_write=True)
    task = {"slipway.cloud.network": {"provider": "digitalocean", "region": "fra1", "cluster": "{{ item }}"}}
    command = digitalocean.start_playbook(playbook(digitalocean, {**task, "loop": ["shop", "blog"]}), {})
    wait_until(lambda: throttled.fired, "the first write")
    processes = descendants(command.process.pid)
    command.process.send_signal(how)
    assert_all_end(digitalocean, processes)
    assert command.wait().rc != 0
    assert "Traceback" not in command.output
    assert digitalocean.list("network") == []


def test_a_module_ends_with_its_worker(digitalocean):
    digitalocean.env |= AS_MODULE
    throttled = digitalocean.proxy.add(faults.rate_limit(), is_write=True)
    task = {"slipway.cloud.network": {"provider": "digitalocean", "region": "fra1", "cluster": "shop"}}
    command = digitalocean.start_playbook(playbook(digitalocean, task), {})
    wait_until(lambda: throttled.fired, "the first write")
    processes = descendants(command.process.pid)
    (worker,) = psutil.Process(command.process.pid).children()
    worker.kill()
    assert_all_end(digitalocean, processes)


@pytest.mark.parametrize(
    "where", [IN_WORKER, pytest.param(AS_MODULE, marks=pytest.mark.soak)], ids=["worker", "module"]
)
def test_ansible_runner_gets_progress_and_its_cancel_leaves_no_process(digitalocean, tmp_path, where):
    """AWX runs jobs with it. It cancels by SIGKILL to the process group, which Ansible's workers have left."""
    cloud, shown, processes = digitalocean, threading.Event(), {}
    cloud.module("network", cluster="shop")
    cloud.env |= where
    cloud.proxy.add(faults.rate_limit(), is_write=True)
    earlier = descendants(os.getpid())

    def note(event):
        if event["event"] == "verbose" and "[shop] retrying POST" in event["stdout"]:
            shown.set()

    def cancel():
        if shown.is_set() and not processes:
            processes.update({one: line for one, line in descendants(os.getpid()).items() if one not in earlier})
        return shown.is_set()

    environment = {"ANSIBLE_CONFIG": str(ROOT / "ansible.cfg"), "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    job = ansible_runner.run(
        private_data_dir=str(tmp_path),
        playbook=str(playbook(cloud, balancer(cloud))),
        envvars={**cloud.env, **environment},
        settings={"pexpect_timeout": 0.2},
        event_handler=note,
        cancel_callback=cancel,
        timeout=120,
        quiet=True,
    )
    assert job.status == "canceled"
    assert_all_end(cloud, processes)
    assert cloud.balancers() == []


@pytest.mark.parametrize(
    "provider", ["digitalocean", *(pytest.param(name, marks=pytest.mark.soak) for name in ("scaleway", "openstack"))]
)
def test_playbooks_that_are_really_killed(make_cloud, provider):
    cloud = make_cloud(provider)
    life = Life(cloud)
    with cloud.recording() as seen:
        life.provision()
    expected, half = life.shape(), len(seen.writes) // 2
    life.plant_leftover()
    assert cloud.playbook_killed("teardown", {**life.file(), "slipway_confirm": "shop"}, at_write=6, after=True)
    life.teardown()
    life.assert_empty()
    assert cloud.playbook_killed("provision", life.file(), at_write=half, after=True)
    life.provision()
    life.assert_shape(expected)
