"""Fixtures for the local clouds, and the guard that keeps tests away from real ones. See docs/dev/testing.md."""

import compileall
import fcntl
import gc
import importlib
import os
import socket
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from tests.sandbox import fork_server
from tests.sandbox.credentials import PREFIXES, PROVIDERS
from tests.sandbox.lab import Lab, LabError

pytest.register_assert_rewrite("tests.support", "tests.integration.scale_and_roll.running_cluster")

RUN_FOLDER = "PYTEST_SLIPWAY_RUN_FOLDER"  # how xdist's workers find the lab that they share
UNIT_TESTS = Path(__file__).with_name("unit")
BOOT_TESTS = Path(__file__).with_name("boot")
ACCOUNTS = {"openstack": "OpenStack", "digitalocean": "DigitalOcean", "scaleway": "Scaleway"}


def pytest_configure(config):
    config.addinivalue_line("markers", "simulator(**settings): settings for this test's DigitalOcean or Scaleway")
    gc.set_threshold(50_000)
    only_unit_tests = all(Path(argument).resolve().is_relative_to(UNIT_TESTS) for argument in config.args)
    if not hasattr(config, "workerinput"):
        compileall.compile_dir(config.rootpath / "plugins", quiet=2)  # for support/callbacks/quick_start.py
        stack = ExitStack()
        config.add_cleanup(stack.close)
        os.environ[RUN_FOLDER] = stack.enter_context(tempfile.TemporaryDirectory(prefix="slipway-tests-"))
        os.environ["QUICK_START_OWNER"] = str(os.getpid())  # the fork servers end with this process
        fork_server.install(Path(os.environ[RUN_FOLDER], "bin"))
        if not only_unit_tests:
            stack.enter_context(Lab(Path(os.environ[RUN_FOLDER], "lab")).stopped_afterwards())


@pytest.hookimpl(tryfirst=True)  # before tests are selected by their marks
def pytest_collection_modifyitems(items):
    for item in items:
        slow = [value for marker in item.iter_markers("soak_on") for value in marker.args]
        if any(value in item.callspec.params.values() for value in slow):
            item.add_marker(pytest.mark.soak)
        if item.path.is_relative_to(BOOT_TESTS):
            item.add_marker(pytest.mark.boot)
    items.sort(key=place_in_order)


def pytest_collection_finish():
    gc.freeze()  # a full garbage collection over everything imported would pause a test


def place_in_order(item):
    """Return a sort key that puts the longest tests first, so that no worker is left alone with one at the end.

    The tests that need Kubernetes stay together, since a worker's API server uses processor time once it has started.
    """
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    if item.path.name in ("test_linters.py", "test_walkthrough.py", "test_installed.py"):
        return 0
    if item.path.is_relative_to(UNIT_TESTS):
        return 4
    if "openstack" in item.fixturenames or "openstack" in parameters:
        return 1
    return 2 if "kubernetes_server" in item.fixturenames else 3


@pytest.fixture(scope="session", autouse=True)
def no_real_cloud(tmp_path_factory):
    """Hide the user's credentials, and point the clouds' default endpoints at a port of ours that refuses."""
    home = tmp_path_factory.mktemp("home")
    (home / "clouds.yaml").write_text("clouds: {}\n")
    hidden = (*(prefix for prefixes in PREFIXES.values() for prefix in prefixes), "KUBE", "K8S_", "SLIPWAY_")
    with pytest.MonkeyPatch.context() as patch, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        nowhere = f"http://127.0.0.1:{closed.getsockname()[1]}"
        for name in list(os.environ):
            if name.startswith(hidden) and name not in ("SLIPWAY_LAB_STATE", "SLIPWAY_PROVIDER_DATA"):
                patch.delenv(name)
        for name, value in {
            "HOME": home,
            "XDG_CONFIG_HOME": home / ".config",
            "OS_CLIENT_CONFIG_FILE": home / "clouds.yaml",  # or /etc/openstack would be read
            "OS_CLIENT_SECURE_FILE": home / "clouds.yaml",
            "DIGITALOCEAN_API_URL": nowhere,
            "DIGITALOCEAN_END_POINT": f"{nowhere}/v2/",
            "SCW_API_URL": nowhere,
            "no_proxy": f"127.0.0.1,{os.environ.get('no_proxy', '')}".rstrip(","),
        }.items():
            patch.setenv(name, str(value))
        yield


@pytest.fixture(scope="session")
def lab():
    """The running lab that SLIPWAY_LAB_STATE names, or else this run's own, started by the first worker to ask."""
    if state := os.environ.get("SLIPWAY_LAB_STATE"):
        return Lab(state)
    folder = Path(os.environ[RUN_FOLDER])
    lab, log, ready = Lab(folder / "lab"), folder / "start.log", folder / "ready"
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not log.exists():
            with log.open("w") as output, suppress(LabError):
                lab.start(output)
                ready.touch()
    if not ready.exists():
        pytest.fail(f"The OpenStack lab did not start:\n{log.read_text()}", pytrace=False)
    return lab


def quick_start(provider):
    """Return the variables that send Ansible's commands to a fork server and turn on the callback quick_start."""
    folder = Path(os.environ[RUN_FOLDER])
    return {
        "QUICK_START_PROVIDER": provider,
        "PATH": os.pathsep.join([str(folder / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]]),
        "ANSIBLE_HOME": str(folder / "ansible"),  # a fork server outlives a test's own home folder
        "ANSIBLE_INTERNAL_POLL_INTERVAL": "0.02",
    }


@pytest.fixture
def make_cloud(request, tmp_path):
    """Make an empty account: make_cloud(provider, **simulator_settings). Call it again for a second one."""
    marker = request.node.get_closest_marker("simulator")

    def make(provider, **settings):
        account = getattr(importlib.import_module(f"tests.support.{provider}"), ACCOUNTS[provider])
        if provider == "openstack":
            made = account(tmp_path, cleanup, request.getfixturevalue("lab"))
        else:
            made = account(tmp_path, cleanup, **{**(marker.kwargs if marker else {}), **settings})
        # A test that counts requests or plays a rate limit sets this back to 1.
        made.env.setdefault("SLIPWAY_PACE", "0.4" if provider == "openstack" else "0.05")
        if not request.node.get_closest_marker("plain_ansible"):
            made.quick_start = quick_start(provider)
        return made

    with ExitStack() as cleanup:
        yield make


@pytest.fixture(params=PROVIDERS)
def cloud(request, make_cloud):
    return make_cloud(request.param)


@pytest.fixture
def openstack(make_cloud):
    return make_cloud("openstack")


@pytest.fixture
def digitalocean(make_cloud):
    return make_cloud("digitalocean")


@pytest.fixture
def scaleway(make_cloud):
    return make_cloud("scaleway")


@pytest.fixture(scope="session")
def kubernetes_server(tmp_path_factory):
    from tests.sandbox import kubernetes  # its client is slow to import

    with kubernetes.running(tmp_path_factory.mktemp("kubernetes")) as server:
        yield server


@pytest.fixture
def kube(kubernetes_server):
    """A real Kubernetes API server with nothing in it."""
    yield kubernetes_server
    kubernetes_server.empty()
