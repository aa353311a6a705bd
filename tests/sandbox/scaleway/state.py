"""What one simulated account holds, and what is due to happen to it.

A resource is a dict in its wire form. Keys that start with an underscore are the simulator's own and are never sent.
"""

import heapq
import itertools
import uuid
from collections import defaultdict
from datetime import UTC, datetime
from ipaddress import ip_address

from flask import request
from werkzeug.local import LocalProxy

from . import errors

# Milan has had three zones since October 2026 (scaleway/docs-content, changelog/october2026).
REGIONS = {region: [f"{region}-{n}" for n in (1, 2, 3)] for region in ("fr-par", "nl-ams", "pl-waw", "it-mil")}
ZONES = [zone for zones in REGIONS.values() for zone in zones]
GB = 10**9

ACCESS_KEY = "SCWSANDBOX0000000000"
SECRET_KEY = "5ec2e700-5a4d-4b0c-8000-00000000c0de"
ORGANIZATION = "0a000000-0000-4000-8000-000000000001"
PROJECT = "0b000000-0000-4000-8000-000000000001"
OTHER_PROJECT = "0b000000-0000-4000-8000-000000000002"

ENVIRON_KEY = "scaleway.cloud"
#: The account that the current request is for.
cloud = LocalProxy(lambda: request.environ[ENVIRON_KEY])


def new_id():
    return str(uuid.uuid4())


def fixed_id(*parts):
    return str(uuid.uuid5(uuid.NAMESPACE_URL, "/".join(parts)))


def region_of(zone):
    return zone.rsplit("-", 1)[0]


def timestamp():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def dates():
    return dict.fromkeys(("created_at", "updated_at"), timestamp())


def instance_dates():
    return dict.fromkeys(("creation_date", "modification_date"), timestamp().replace("Z", "+00:00"))


def wire(row, **computed):
    return {key: value for key, value in row.items() if key[0] != "_"} | computed


class Cloud:
    def __init__(self, settings, clock):
        self.settings = settings
        self.tables = defaultdict(dict)
        self.now = clock()
        self._clock = clock
        self._serial = itertools.count(1)
        self._due = []
        self._held = []
        self._window_start, self._window_requests = self.now, 0

    def add(self, kind, place, project, /, **fields):
        """Store a resource. `place` is its zone or region, or None."""
        row = {"id": new_id(), **fields, "_place": place, "_project": project}
        self.tables[kind][row["id"]] = row
        return row

    def remove(self, kind, row):
        self.tables[kind].pop(row["id"], None)

    def check_quota(self, kind, wanted=1):
        quota, current = self.settings.quotas.get(kind), len(self.tables[kind])
        if wanted and quota is not None and current + wanted > quota:
            raise errors.over_quota(kind, quota, current)

    def in_stock(self, zone, name):
        missing = {entry.lower() for entry in self.settings.out_of_stock}
        return not missing & {name.lower(), f"{zone}/{name.lower()}"}

    def count_request(self):
        settings = self.settings
        if settings.throttled_requests > 0:
            settings.throttled_requests -= 1
            raise errors.rate_limited()
        if settings.rate_limit is None:
            return
        if self.now - self._window_start >= settings.rate_window_seconds:
            self._window_start, self._window_requests = self.now, 0
        self._window_requests += 1
        if self._window_requests > settings.rate_limit:
            raise errors.rate_limited()

    def later(self, action, share=1.0, held=lambda: False):
        """Run `action` after that share of a transition, and not while `held()` is true."""
        due = self.now + share * self.settings.transition_seconds
        heapq.heappush(self._due, (due, next(self._serial), action, held))

    def transition(self, row, key, during, after):
        """Show `during` in the row's field now and `after` later, unless a newer transition took over."""
        row[key] = during
        row["_transition"] = mine = next(self._serial)
        self.later(lambda: row.update({key: after}) if row["_transition"] == mine else None)

    def has_transitions(self):
        return bool(self._due)

    def catch_up(self):
        """Carry out, in order, what fell due since the last request."""
        now = self._clock()
        for event in self._held:
            heapq.heappush(self._due, event)
        self._held = []
        while self._due and self._due[0][0] <= now:
            event = heapq.heappop(self._due)
            self.now, _order, action, held = event
            if held():
                self._held.append(event)
            else:
                action()
        self.now = now

    def serial(self):
        return next(self._serial)

    def public_address(self, ipv6=False):
        """One that was never handed out before; for IPv6, the first of a /64."""
        if ipv6:
            return str(ip_address("2001:db8::") + (self.serial() << 64))
        return str(ip_address("100.64.0.1") + self.serial())

    def mac_address(self, prefix):
        return f"{prefix}:{self.serial().to_bytes(4, 'big').hex(':')}"
