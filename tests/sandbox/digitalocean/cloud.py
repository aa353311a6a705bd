"""One account's resources, and the clock that moves them along."""

import heapq
import itertools
import time
import uuid
from ipaddress import IPv4Address, IPv6Address

from .protocol import Refusal

PUBLIC_V4 = IPv4Address("100.64.0.10")
PUBLIC_V6 = IPv6Address("2001:db8::10")


def new_uuid():
    return str(uuid.uuid4())


class Cloud:
    """Each collection maps an identifier to a dict in the API's own shape."""

    def __init__(self, settings):
        self.settings = settings
        self.now = time.time()
        self.uuid = new_uuid()
        self.actions, self.domains, self.droplets, self.firewalls, self.keys = {}, {}, {}, {}, {}
        self.load_balancers, self.reserved_ips, self.tags, self.volumes, self.vpcs = {}, {}, {}, {}, {}
        self.nat_gateways = {}
        self.certificates = {}
        self.default_project = new_uuid()
        self.projects = {self.default_project: "first-project", new_uuid(): "second-project"}
        self.user_data = {}
        self._ids = itertools.count(100_001)
        self._addresses = itertools.count()
        self._timers = []
        self._timer_order = itertools.count()

    def new_id(self):
        return next(self._ids)

    def public_ipv4(self):
        return str(PUBLIC_V4 + next(self._addresses))

    def public_ipv6(self):
        return str(PUBLIC_V6 + next(self._addresses))

    def timestamp(self):
        return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(self.now))

    def later(self, change):
        """Make `change` once a transition has passed."""
        heapq.heappush(self._timers, (self.now + self.settings.transition_seconds, next(self._timer_order), change))

    def has_transitions(self):
        return bool(self._timers)

    def advance(self):
        """Catch up with the clock. Each change sees the time at which it was due."""
        now = time.time()
        while self._timers and self._timers[0][0] <= now:
            self.now, _order, change = heapq.heappop(self._timers)
            change()
        self.now = now

    def project(self, fields):
        """The project that a request names, or else the default one."""
        project_id = fields.get("project_id") or self.default_project
        if project_id not in self.projects:
            raise Refusal("project not found")
        return project_id
