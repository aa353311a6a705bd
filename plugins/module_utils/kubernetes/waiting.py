"""Waits for a change in Kubernetes, for as many seconds as the user has allowed."""

from __future__ import annotations

from collections.abc import Callable, Hashable

from ..engine.runtime import Runtime
from ..model.errors import About, CloudError


def wait_at_most(
    runtime: Runtime,
    seconds: float,
    key: Hashable,
    pending: Callable[[], str | None],
    subject: str | About,
    remedy: str,
) -> None:
    """Call `pending` until it returns None. Until then it describes the subject's state, such as "not Ready"."""
    max_wait = seconds / runtime.deadline.pace  # the user's seconds, whatever the pace
    if state := runtime.watcher.until(key, pending, lambda state: state, subject, remedy, max_wait):
        raise CloudError(subject, f"after {seconds:g} s it is still {state}", remedy)
