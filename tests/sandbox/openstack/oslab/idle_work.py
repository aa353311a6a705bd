"""Stop the services from checking again and again for things that have not changed."""

import threading
import time
from types import SimpleNamespace
from typing import Any


def load_policy_once() -> None:
    """Load the rules again only when new ones are registered. Every request is still checked against them.

    oslo.policy looks for policy files before each check, and the lab has none.
    """
    from oslo_policy import policy

    load_rules = policy.Enforcer.load_rules

    def state(enforcer: policy.Enforcer) -> tuple[int, int, int]:
        return id(enforcer.rules), len(enforcer.rules), len(enforcer.registered_rules)

    def load_if_changed(enforcer: policy.Enforcer, force_reload: bool = False) -> None:
        if force_reload or getattr(enforcer, "lab_state", None) != state(enforcer):
            load_rules(enforcer, force_reload)
            enforcer.lab_state = state(enforcer)

    policy.Enforcer.load_rules = load_if_changed


def wake_listeners_on_message() -> None:
    """Let each listener of the in-memory message queue wait for a message. It would poll every 50 ms."""
    from oslo_messaging._drivers import impl_fake

    deliver = impl_fake.FakeExchange.deliver_message
    arrival, listener = threading.Condition(), threading.local()
    delivered = 0

    def deliver_and_wake(*args: Any, **kwargs: Any) -> None:
        nonlocal delivered
        deliver(*args, **kwargs)
        with arrival:
            delivered += 1
            arrival.notify_all()

    def wait_for_message(_seconds: float) -> None:
        with arrival:
            if getattr(listener, "seen", None) == delivered:
                arrival.wait(5)
            listener.seen = delivered

    impl_fake.FakeExchange.deliver_message = deliver_and_wake
    impl_fake.time = SimpleNamespace(time=time.time, sleep=wait_for_message)
