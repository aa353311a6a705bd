"""Keeps the exceptions of openstacksdk and keystoneauth from leaving an adapter."""

from __future__ import annotations

import functools
import traceback
from collections.abc import Callable
from typing import Any

from ...engine.adapter import Adapter
from ...model.errors import CloudError

try:
    from keystoneauth1.exceptions import ClientException
    from openstack.exceptions import SDKException
except ImportError:  # the registry reports it
    pass

_METHODS = (
    *("list_all", "list_cluster", "poll", "find_by_id", "search"),
    *("create", "create_many", "update", "delete", "wait_ready", "wait_deleted"),
)
_LIBRARIES = ("openstack", "keystoneauth1", "requests")


def without_sdk_errors(adapter: Adapter[Any]) -> Adapter[Any]:
    """Make the adapter raise a CloudError where the SDK fails, and return it."""
    subject = f"A request about {adapter.kind.kind.replace('_', ' ')}s"
    for name in _METHODS:
        setattr(adapter, name, _translating(getattr(adapter, name), subject))
    return adapter


def _translating(method: Callable[..., Any], subject: str) -> Callable[..., Any]:
    @functools.wraps(method)
    def call(*arguments: Any, **options: Any) -> Any:
        try:
            return method(*arguments, **options)
        except (SDKException, ClientException, LookupError, TypeError, ValueError, AttributeError) as error:
            if not _comes_from_sdk(error):
                raise  # it is a fault in this collection, and is reported as one
            # The exception's text can hold a request's body, and so user data.
            cause = f"openstacksdk could not send it or read its reply ({type(error).__name__})"
            raise CloudError(subject, cause, "Check the service's endpoint and its settings in clouds.yaml") from None

    return call


def _comes_from_sdk(error: Exception) -> bool:
    """Return whether the error arose in the SDK, or in what the SDK called, and not in this collection's own code."""
    modules = [frame.f_globals.get("__name__", "") for frame, _line in traceback.walk_tb(error.__traceback__)]
    for module in reversed(modules):
        if module.partition(".")[0] in _LIBRARIES:
            return True
        if ".module_utils." in module:
            break
    return False
