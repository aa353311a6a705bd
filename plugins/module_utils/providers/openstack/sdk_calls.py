"""Calls the SDK's methods, and checks what they return.

Nova and Cinder get a fixed microversion. The SDK would choose the newest one that both sides know, or the one in
clouds.yaml, which may be too old for tags. With a fixed one, every cloud gets the same requests.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeVar

from ...engine.http_client import Json, tolerating
from ...model.errors import CloudError
from .. import replies
from .client import NOVA_VERSION, OpenStackClient
from .fields import item_of

if TYPE_CHECKING:
    from openstack.block_storage.v3._proxy import Proxy as BlockStorageProxy
    from openstack.compute.v2._proxy import Proxy as ComputeProxy
    from openstack.proxy import Proxy

P = TypeVar("P", bound="Proxy")


def nova(client: OpenStackClient, microversion: str = NOVA_VERSION) -> ComputeProxy:
    return _pinned(client.compute, microversion)


def cinder(client: OpenStackClient, microversion: str = "3.0") -> BlockStorageProxy:
    return _pinned(client.block_storage, microversion)


def _pinned(proxy: P, microversion: str) -> P:
    pinned = copy.copy(proxy)  # other threads use the same proxy with other microversions
    pinned.default_microversion = microversion
    return pinned


def listed(call: Callable[[], Iterable[Any]], path: str, key: str, *required: str, subject: str = "") -> list[Json]:
    """Return the objects of a call of the SDK as items. Each must have the `required` fields.

    `key` names the items in an error, such as "listeners".
    """
    try:
        items = [item_of(resource) for resource in call()]
    except (KeyError, TypeError, ValueError, AttributeError):  # the SDK does not check the form of a reply
        cause = f"the reply has no list of {key}"
        raise CloudError(subject or f"GET {path}", cause, "Check the service's endpoint") from None
    replies.require([{**item, "id": item.get("id") or None} for item in items], required, path)  # "" is no id either
    return items


def id_of(resource: Any) -> str:
    """Return the id of one of the SDK's objects. The SDK gives None if the reply had none."""
    if not resource.id:
        cause = "the cloud's reply has no id for it"
        raise CloudError(type(resource).__name__, cause, "Run again. If this happens again, ask the cloud's support")
    return str(resource.id)


def is_accepted(client: OpenStackClient, write: Callable[[], object], refusals: tuple[int, ...]) -> bool:
    """Send a write that is safe to repeat. Return False if it gets one of these statuses, even for a busy resource.

    A plain call of the SDK would be retried for as long as the resource is busy.
    """

    def attempt() -> bool:
        with tolerating(*refusals):
            write()
            return True
        return False

    return client.create_once(attempt, lambda: None)
