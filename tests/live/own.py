"""A user's own account, made to look like the empty one that the contract's tests expect."""

import secrets
import sys
from contextlib import contextmanager
from functools import partial
from unittest import mock
from urllib.parse import urlsplit

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from requests.adapters import HTTPAdapter

from tests.sandbox.proxy import Exchange, Recording
from tests.support import flows
from tests.support.cloud import Cloud

# In a session of its own, a playbook gets no Ctrl-C from the terminal: we choose which one to stop.
DETACHED = (sys.executable, "-c", "import os, sys; os.setsid(); os.execvp(sys.argv[1], sys.argv[1:])")
NAMING_OPTIONS = ("cluster", "name", "server", "load_balancer", "address")
RESTORE_ATTEMPTS = 3


class Failed(Exception):
    pass


def useless_key():
    """Nobody can log in with it, since the private half is dropped here."""
    return Ed25519PrivateKey.generate().public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()


class Own(Cloud):
    """Its readers hide what was there before, its names are random, and it remembers how to remove what it made.

    The collection inherits the credentials, and talks to the cloud with no proxy of ours between.
    """

    kinds: tuple  # those that a cluster could leave behind

    def __init__(self, folder, cleanup, given):
        Cloud.__init__(self, folder, cleanup)
        self.region, self.size, self.image = given.region, given.size, given.image
        self.external, self.dns_zone = given.external or None, given.dns_zone
        self.prefix = f"live-{secrets.token_hex(4)}-"
        self.public_key = useless_key()
        # An inventory from the environment could make a fleet the playbooks' target.
        (folder / "no-hosts.ini").touch()
        self.env = {"ANSIBLE_INVENTORY": str(folder / "no-hosts.ini")}
        self._removals, self._seen_new = {}, set()
        self.connect()
        self._before = self._holdings()

    def named(self, name):
        return self.prefix + name

    def provide_dns_zone(self):
        return self.dns_zone

    # Running the collection

    def start(self, *arguments, **environment):
        return super().start(*DETACHED, *arguments, **environment)

    def _playbook_arguments(self, name, variables, check, args):
        self._will_touch("cluster_plan", {"cluster_file": variables})
        return super()._playbook_arguments(name, variables, check, args)

    def _options(self, module, options):
        self._will_touch(module, options)
        return super()._options(module, options)

    def _will_touch(self, module, options):
        options = {"cluster": options.get("cluster_file", {}).get("slipway_cluster"), **options}
        for name in filter(None, map(options.get, NAMING_OPTIONS)):
            if not name.startswith(self.prefix) and not self._is_new(name):
                raise Failed(f"The test names {name!r}, which could be somebody else's. It must use cloud.named")
        if cluster := options["cluster"]:
            self.remember(f"cluster {cluster}", partial(flows.teardown, self, cluster))
        elif option := next((one for one in ("name", "server") if options.get(one, "").startswith(self.prefix)), None):
            removal = partial(self.module, module, state="absent", **{option: options[option]})
            self.remember(f"{module} {options[option]}", removal)

    def _is_new(self, reference):
        """Whether it is an id or an address that has appeared during this run. It may have gone again."""
        if reference not in self._seen_new:
            self._seen_new |= {one["id"] for kind in ("server", "load_balancer") for one in self.list(kind)}
            self._seen_new |= {ip["address"] for ip in self.floating_ips()}
        return reference in self._seen_new

    @contextmanager
    def recording(self):
        """Of the modules that run in this process. All three SDKs send through `requests`."""
        seen, send = Recording(), HTTPAdapter.send

        def noting(adapter, request, **settings):
            url = urlsplit(request.url)
            seen.requests.append(Exchange(url.netloc, request.method, url.path, url.query, {}, b""))
            return send(adapter, request, **settings)

        with mock.patch.object(HTTPAdapter, "send", noting):
            yield seen

    # Looking at the account

    def list_in_full(self, kind):
        return super().list(kind)

    def list(self, kind):
        if kind == "dns_zone":
            return [zone for zone in self.list_in_full(kind) if zone["id"] == self.dns_zone] if self.dns_zone else []
        return [item for item in self.list_in_full(kind) if (kind, str(item["id"])) not in self._before]

    def user_data(self, server):
        """A failed test prints what it compared, and a server that is new may still be somebody else's."""
        return ""

    def is_built_in(self, kind, item):
        if kind in ("dns_zone", "dns_record"):
            return self.prefix not in item.get("name", "")
        return super().is_built_in(kind, item)

    def _holdings(self):
        return {(kind, str(item["id"])): item for kind in self.kinds for item in self.list_in_full(kind)}

    # Putting it back

    def remember(self, what, removal):
        """Before the write, whose reply may never come."""
        self._removals.setdefault(what, removal)

    def create_foreign_server(self, name, network=None, **more):
        if not name.startswith(self.prefix):
            raise Failed(f"The test names a server {name!r}. It must use cloud.named")
        self.remember(f"server {name}", partial(self._remove_foreign_server, name))
        return super().create_foreign_server(name, network, **more)

    def _remove_foreign_server(self, name):
        if any(server["name"] == name for server in self.servers()):
            self.delete_server(name)

    def remove_unused_tags(self, cluster):
        """Only DigitalOcean has tags that are resources of their own."""

    def restore(self):
        """Remove what was made, by its names and never for being new. Then all must be as it was before."""
        # A create that was under way when its run was stopped may land after the first attempt.
        for _attempt in range(RESTORE_ATTEMPTS):
            steps = [(f"Could not remove the {what}", removal) for what, removal in reversed(self._removals.items())]
            problems = [problem for step in steps if (problem := attempt(*step))]
            verdict = attempt("The account is not known to be clean", self._expect_nothing_new)
            if not verdict:
                break
        else:
            raise Failed("\n".join([*problems, verdict, f"Ours were: {', '.join(self._removals) or 'none'}"]))
        self._removals.clear()
        now = self._holdings()
        if gone := {
            key: item for key, item in self._before.items() if key not in now and not self.is_built_in(key[0], item)
        }:
            raise Failed(f"Gone from the account, by our fault unless somebody else deleted it: {listed(gone)}")

    def _expect_nothing_new(self):
        if left := {(kind, key): item for kind, items in self.snapshot().items() for key, item in items.items()}:
            raise Failed(f"New in the account, and left by us unless somebody else made it: {listed(left)}")


def attempt(failure, step):
    try:
        step()
    except Exception as error:  # whatever it was, the rest must still be removed
        return f"{failure}: {error}"
    return None


def listed(holdings):
    return ", ".join(f"{kind} {holdings[kind, key].get('name') or ''} ({key})" for kind, key in sorted(holdings))
