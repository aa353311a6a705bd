"""One empty account on a local cloud: the ways to run the collection on it, and to look at it independently."""

import json
import tempfile
import threading
import time
from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from io import BytesIO
from types import MappingProxyType
from unittest import mock

import requests
import yaml

from tests.sandbox import faults
from tests.support import shapes
from tests.support.commands import BIN, ROOT, Command, run_module

PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIPN83GGmgYeP3aeCuzgwmgEsAlYC4qb85Avmm1AaUuZs test"
TRANSITION_SECONDS = 0.02
BOOT_SECONDS = 600  # for real servers
ADMIN_RANGE = "198.51.100.0/24"


def example(provider, **counts):
    """A cloud's example file. `counts` gives other sizes to its groups, by their names."""
    file = yaml.safe_load((ROOT / "examples" / f"{provider}.yml").read_text())
    for group in file["slipway_groups"]:
        group["count"] = counts.get(group["name"], group["count"])
    return file


def wait_until(condition, what, timeout=180):
    """The first true value of condition()."""
    deadline, pause = time.monotonic() + timeout, 0.02
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Waited {timeout} s for {what}"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.5)
    return value


@contextmanager
def timeout_held_until(condition):
    """Keep the timeout of a module in this process from running until condition() is true, for at most 180 s.

    A test of a short timeout would otherwise fail on a busy machine, where the work before the wait takes longer.
    """
    from ansible_collections.slipway.cloud.plugins.module_utils.engine.deadline import Deadline

    real_remaining, finished = Deadline.remaining.fget, threading.Event()

    def remaining(deadline):
        if not released.done():
            deadline._end = time.monotonic() + deadline.seconds
        return real_remaining(deadline)

    with ThreadPoolExecutor(1) as pool, mock.patch.object(Deadline, "remaining", property(remaining)):
        released = pool.submit(wait_until, lambda: finished.is_set() or condition(), "the timeout to start")
        try:
            yield
        finally:
            finished.set()
        released.result()


def only(items, **fields):
    found = [item for item in items if all(item[key] == value for key, value in fields.items())]
    assert len(found) == 1, f"Expected exactly one with {fields} among {items}"
    return found[0]


class DirectAdapter(requests.adapters.BaseAdapter):
    """Hands requests to a simulator in this process, without a connection."""

    def __init__(self, served):
        super().__init__()
        self.served = served

    def send(self, request, **_options):
        body = request.body.encode() if isinstance(request.body, str) else request.body or b""
        response = requests.Response()
        response.status_code, headers, body = self.served.call(request.method, request.path_url, request.headers, body)
        response.headers.update(headers)
        response.request, response.url, response.encoding, response.raw = request, request.url, "utf-8", BytesIO(body)
        return response

    def close(self):
        pass


class Http:
    """JSON over HTTP, straight to the cloud. Any status of 400 or more raises requests.HTTPError."""

    def __init__(self, url, headers, direct=None):
        self.url = url
        self.session = requests.Session()
        self.session.trust_env = False
        self.session.headers.update(headers)
        if direct:
            self.session.mount(direct.url, DirectAdapter(direct))

    def request(self, method, path, body=None, **query):
        response = self.session.request(method, self.url + path, json=body, params=query, timeout=180)
        if not response.ok:
            raise requests.HTTPError(f"{method} {path}: {response.status_code} {response.text}", response=response)
        return response

    def _json(self, method, path, body, query):
        response = self.request(method, path, body, **query)
        return response.json() if response.content else None

    def get(self, path, **query):
        return self._json("GET", path, None, query)

    def post(self, path, body=None, **query):
        return self._json("POST", path, body, query)

    def put(self, path, body=None, **query):
        return self._json("PUT", path, body, query)

    def patch(self, path, body=None, **query):
        return self._json("PATCH", path, body, query)

    def delete(self, path, body=None, **query):
        return self._json("DELETE", path, body, query)


class Cloud(ABC):
    """A subclass sets `proxy`, `env` (credentials that lead to the proxy) and `api` (which goes round it)."""

    provider: str
    region: str
    size: str
    other_size: str
    image: str
    other_image: str
    volatile: frozenset  # fields that change with nobody writing
    arbitrary: frozenset  # fields that differ between two equal runs, beyond ids, addresses and times
    public_key = PUBLIC_KEY
    simulator = None
    quick_start = MappingProxyType({})  # the variables with which Ansible's commands start faster
    dns_zone = "example.com"
    spare_cidr = "10.7.0.0/24"

    def __init__(self, folder, cleanup: ExitStack):
        self.folder = folder
        self.cleanup = cleanup

    def named(self, name):
        """The tests marked `live` pass every name through this, which makes it unique on a user's own account."""
        return name

    def cluster_file(self, name=None, control_plane=1, workers=1, **overrides):
        """A cluster file. An override's key may leave out `slipway_`; None takes the key out."""
        counts = (("cp", "control_plane", control_plane), ("workers", "worker", workers))
        variables = {
            "slipway_cluster": self.named("shop") if name is None else name,
            "slipway_provider": self.provider,
            "slipway_region": self.region,
            "slipway_ssh": {"public_key": self.public_key, "allowed_cidrs": [ADMIN_RANGE]},
            "slipway_groups": [self.group(group, role, count) for group, role, count in counts if count],
            **{f"slipway_{key.removeprefix('slipway_')}": value for key, value in overrides.items()},
        }
        return {key: value for key, value in variables.items() if value is not None}

    def group(self, name="workers", role="worker", count=1, **more):
        return {"name": name, "role": role, "count": count, "size": self.size, "image": self.image, **more}

    # Running the collection

    def _options(self, module, options):
        options = {"provider": self.provider, "region": self.region, **options}
        return {key: value for key, value in options.items() if value is not None}

    def module(self, module, /, check=False, **options):
        """Run a module in this process; it must succeed. An option given as None is left out."""
        result = run_module(module, self._options(module, options), self.env, check)
        assert not result.get("failed"), f"{module} failed: {result['msg']}"
        return result

    def module_fails(self, module, /, check=False, **options):
        result = run_module(module, self._options(module, options), self.env, check)
        assert result.get("failed"), f"{module} should have failed, but returned {result}"
        return result

    def start(self, *arguments, **environment):
        """Start a command with this account's credentials. It does not outlive the test."""
        command = Command(arguments, {**self.quick_start, **self.env, **environment}, self.folder)
        self.cleanup.callback(command.kill)
        return command

    def _playbook_arguments(self, name, variables, check, args):
        """`name` is one of the checkout's playbooks, such as "provision", or the Path of another."""
        with tempfile.NamedTemporaryFile("w", suffix=".json", dir=self.folder, delete=False) as file:
            json.dump(variables, file)
        playbook = f"{name}.yml" if isinstance(name, str) else name
        flags = ("--check", "--diff") if check else ()
        return (playbook, "-e", f"@{file.name}", *flags, *args)

    def start_playbook(self, name, variables, check=False, args=()):
        """Start a playbook without the fork server, so that the test can watch and signal its process."""
        return self.start(BIN / "ansible-playbook", *self._playbook_arguments(name, variables, check, args))

    def playbook(self, name, variables, check=False, args=(), **environment):
        arguments = self._playbook_arguments(name, variables, check, args)
        return self.start("ansible-playbook", *arguments, **environment).wait()

    def playbook_killed(self, name, variables, at_write, after=False):
        """Kill a playbook before or after its Nth write. False if it ended well with fewer writes."""
        started = threading.Event()
        crash = faults.Crash(at_write, lambda: started.wait() and command.kill(), after=after)
        self.proxy.add(crash)
        command = self.start_playbook(name, variables)
        started.set()
        run = command.wait()
        self.proxy.clear()
        assert crash.happened or run.rc == 0, run.output
        return crash.happened

    def adhoc(self, module, /, check=False, args=(), **options):
        flags = ("--check", "--diff") if check else ()
        arguments = ("-m", f"slipway.cloud.{module}", "-a", json.dumps(self._options(module, options)), *flags, *args)
        return self.start("ansible", "localhost", *arguments, ANSIBLE_STDOUT_CALLBACK="minimal").wait()

    def recording(self):
        return self.proxy.recording()

    # Looking at the account

    def _simulator_is_idle(self):
        self.list("network")  # a simulator carries out what is due only when it gets a request
        return not self.simulator.has_transitions()

    def _settled_resources(self):
        """Return resources() with the fields that they have once the simulator's transitions have ended.

        A resource that is still being deleted stays in the result, so that a run which did not wait for it is noticed.
        """
        if not self.simulator or self._simulator_is_idle():
            return self.resources()
        first = self.resources()
        wait_until(self._simulator_is_idle, "the simulator's transitions to end")
        return {kind: [*first[kind], *items] for kind, items in self.resources().items()}

    def _inventory(self, built_in):
        kinds = {
            kind: {str(item["id"]): item for item in items if self.is_built_in(kind, item) == built_in}
            for kind, items in self._settled_resources().items()
        }
        return {kind: shapes.stable(items, self.volatile) for kind, items in kinds.items() if items}

    def snapshot(self):
        """Everything in the account, as {kind: {id: fields}}. An empty account gives {}."""
        return self._inventory(built_in=False)

    def built_ins(self):
        """What snapshot() leaves out: resources that the cloud makes or keeps, and that nobody can delete."""
        return self._inventory(built_in=True)

    def shape(self):
        """The snapshot as {kind: [fields]}, with names for ids and servers' addresses, and no other ids or times."""
        snapshot = shapes.stable(self.snapshot(), self.arbitrary)
        labels = {
            key: f"<{kind} {shapes.anonymous(item.get('name') or '', {})}>"
            for kind, items in snapshot.items()
            for key, item in items.items()
        }
        for server in self.servers():
            labels |= {server[key]: f"<{key} of {server['name']}>" for key in ("private_ip", "public_ip")}
        return shapes.anonymous({kind: list(items.values()) for kind, items in snapshot.items()}, labels)

    def server_names(self):
        return [server["name"] for server in self.servers()]

    def server(self, name):
        return only(self.servers(), name=name)

    def balancer(self, name):
        return only(self.balancers(), name=name)

    def provide_dns_zone(self):
        """The name of a zone that the account holds."""
        return self.dns_zone

    def _network_id(self, reference):
        return only([one for one in self.list("network") if reference in (one["id"], one["name"])])["id"]

    def _wait_for_server(self, server_id):
        def settled():
            return (server := only(self.servers(), id=server_id))["status"] in ("active", "error") and server

        server = wait_until(settled, f"server {server_id} to start", BOOT_SECONDS)
        assert server["status"] == "active", server
        return server

    def _wait_for_no_server(self, name):
        wait_until(
            lambda: all(server["name"] != name for server in self.servers()), f"server {name} to go", BOOT_SECONDS
        )

    @abstractmethod
    def list(self, kind):
        """The API's own objects of one kind. Every cloud has server, network, load_balancer, floating_ip and volume."""

    @abstractmethod
    def resources(self):
        """{kind: [the API's own objects]}, for every kind."""

    @abstractmethod
    def is_built_in(self, kind, item):
        """Whether this is one of built_ins()."""

    @abstractmethod
    def servers(self):
        """[{id, name, status, private_ip, public_ip, zone}] by name. Status: active, stopped, or the cloud's word."""

    @abstractmethod
    def balancers(self):
        """[{id, name, address, ports, backends}] by name. The backends are private addresses, sorted."""

    @abstractmethod
    def floating_ips(self):
        """[{id, address, attached_to}], where the last is the id of a server, a balancer or a port, or None."""

    @abstractmethod
    def volumes(self):
        """[{id, name, size_gb, attached_to}], where the last is a server's id or None."""

    # Changing the account behind the collection's back. Each returns once the cloud has finished.

    @abstractmethod
    def wait_for_balancers(self):
        """Wait until no balancer is busy."""

    @abstractmethod
    def delete_server(self, name):
        """Delete the server alone, as a person would in the console."""

    @abstractmethod
    def delete_floating_ip(self, address):
        """Release the address, attached or not."""

    @abstractmethod
    def remove_backend(self, balancer, ip):
        """Take the private address out of the balancer of that name."""

    @abstractmethod
    def create_foreign_server(self, name, network=None):
        """Start an unmarked server, on the network of that name or id if given. Returns it as in servers()."""
