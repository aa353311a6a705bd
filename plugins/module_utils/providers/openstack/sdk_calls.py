"""Calls the SDK's methods for Nova and Cinder with a fixed microversion.

The SDK would choose the newest microversion that both sides know, or the one in clouds.yaml, which may be too old for
tags. With a fixed one, every cloud gets the same requests.
"""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from ...engine.http_client import tolerating
from ...model.errors import CloudError
from .client import NOVA_VERSION, OpenStackClient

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
