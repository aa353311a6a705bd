"""A clock that moves only when the code under test sleeps."""

import threading

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.engine import deadline, http_client, waiting
from ansible_collections.slipway.cloud.plugins.module_utils.engine.runtime import Runtime


class Clock:
    def __init__(self):
        self.now, self.sleeps = 1000.0, []

    def monotonic(self):
        return self.now

    def runtime(self, timeout=600):
        """Return a Runtime whose deadline sleeps on this clock."""
        runtime = Runtime(timeout)
        runtime.deadline.pace = 1.0
        runtime.deadline._cancelled = _InstantEvent(self)
        return runtime


class _InstantEvent(threading.Event):
    def __init__(self, clock):
        super().__init__()
        self.clock = clock

    def wait(self, timeout=None):
        if timeout:
            self.clock.sleeps.append(round(timeout, 3))
            self.clock.now += timeout
        return self.is_set()


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    for module in (deadline, http_client, waiting):
        monkeypatch.setattr(module, "time", clock)
    monkeypatch.setattr(http_client.random, "uniform", lambda _shortest, longest: longest)
    return clock
