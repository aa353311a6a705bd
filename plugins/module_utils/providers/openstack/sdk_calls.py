"""Calls the SDK's methods with a fixed microversion, and keeps the SDK's exceptions inside the adapters.

The SDK would choose the newest microversion that both sides know, or the one in clouds.yaml, which may be too old for
tags. With a fixed one, every cloud gets the same requests.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

from ...engine.http_client import tolerating
from ...model.errors import CloudError
from .client import OpenStackClient

try:
    from keystoneauth1.exceptions import ClientException
    from openstack.exceptions import SDKException
except ImportError:  # the registry reports it
    pass

if TYPE_CHECKING:
    from openstack.block_storage.v3._proxy import Proxy as BlockStorageProxy
    from openstack.compute.v2._proxy import Proxy as ComputeProxy
    from openstack.image.v2._proxy import Proxy as ImageProxy
    from openstack.load_balancer.v2._proxy import Proxy as LoadBalancerProxy
    from openstack.network.v2._proxy import Proxy as NetworkProxy

P = TypeVar("P")
NOVA_VERSION = "2.52"  # the first that takes tags in the create call


def nova(client: OpenStackClient, microversion: str = NOVA_VERSION) -> AbstractContextManager[ComputeProxy]:
    return _using("Nova", client.compute, microversion)


def cinder(client: OpenStackClient, microversion: str = "3.0") -> AbstractContextManager[BlockStorageProxy]:
    return _using("Cinder", client.block_storage, microversion)


def glance(client: OpenStackClient) -> AbstractContextManager[ImageProxy]:
    return _using("Glance", client.image)


def neutron(client: OpenStackClient) -> AbstractContextManager[NetworkProxy]:
    return _using("Neutron", client.network)


def octavia(client: OpenStackClient) -> AbstractContextManager[LoadBalancerProxy]:
    return _using("Octavia", client.load_balancer)


@contextmanager
def _using(service: str, proxy: P, microversion: str | None = None) -> Iterator[P]:
    """Yield the proxy. Read a list to its end inside the block, because the SDK reads its pages lazily."""
    own: Any = copy.copy(proxy)  # other threads use the same proxy with other microversions
    own.default_microversion = microversion
    try:
        yield own
    except (SDKException, ClientException, LookupError, TypeError, ValueError, AttributeError) as error:
        # The exception's text can hold a request's body, and so user data.
        cause = f"openstacksdk could not read its reply ({type(error).__name__})"
        raise CloudError(service, cause, "Check the service's endpoint, and run again") from None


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
