"""Reaches OpenStack through openstacksdk's Connection and its service proxies."""

from __future__ import annotations

import re
import threading
from collections.abc import Collection
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast
from urllib.parse import parse_qs, urlsplit

from ...engine.http_client import ApiError, Client, Json, Reply, Request, Response, error_from_reply
from ...engine.paging import ListShifted, Page, read_pages
from ...engine.runtime import Runtime
from ...model.errors import CloudError, RegionMissing, TimedOut, UnknownRegion
from ...options.connection import Connection
from .. import replies, token_cache
from . import endpoints, login
from .fields import project_of

try:
    import openstack.connection
    import openstack.proxy
    from keystoneauth1 import exceptions as keystone_errors
    from openstack.exceptions import SDKException
except ImportError:  # the registry reports it
    pass

if TYPE_CHECKING:
    from openstack.block_storage.v3._proxy import Proxy as BlockStorageProxy
    from openstack.compute.v2._proxy import Proxy as ComputeProxy
    from openstack.dns.v2._proxy import Proxy as DnsProxy
    from openstack.image.v2._proxy import Proxy as ImageProxy
    from openstack.key_manager.v1._proxy import Proxy as KeyManagerProxy
    from openstack.load_balancer.v2._proxy import Proxy as LoadBalancerProxy
    from openstack.network.v2._proxy import Proxy as NetworkProxy

NOVA_VERSION = "2.52"  # the first that takes tags in the create call
# The microversion of each service's raw calls.
_SERVICES = {
    "network": None,
    "load-balancer": None,
    "compute": NOVA_VERSION,
    "block-storage": None,
    "image": None,
    "dns": None,
    "key-manager": None,
}
# A cluster can do without these. If only the gateway in front of one answers, the service counts as dead.
_OPTIONAL_SERVICES = ("load-balancer", "block-storage", "dns", "key-manager")
_GATEWAY_ERRORS = (502, 503, 504)
# The fields that the items of a list must have. For other lists it is the id alone.
_REQUIRED = {
    "servers": ("id", "status"),
    "volumes": ("id", "status", "size"),
    "subnets": ("id", "network_id", "cidr"),
    "ports": ("id", "network_id"),
    "floatingips": ("id", "floating_ip_address"),
    "loadbalancers": ("id", "provisioning_status"),
    "members": ("id", "address", "protocol_port"),
    "zones": ("id", "name"),
    "recordsets": ("id", "name", "type", "zone_id", "zone_name"),
    "secrets": ("secret_ref",),
}
_BUSY = re.compile(
    r"immutable|PENDING_|InUse|in use|task_state|vm_state building|RevisionNumberConstraintFailed"
    r"|status must be|must be available",
)


@dataclass(frozen=True)
class VersionedRequest(Request):
    """A request that may need a later microversion than its service's usual one. Older clouds refuse it with 406."""

    microversion: str | None = None


class OpenStackClient(Client):
    """Has the SDK's proxies for one region. A refused request of a proxy raises ApiError, and no error of the SDK.

    The path of a raw call begins with the service, such as `network/ports`.
    """

    def __init__(self, connection: Connection, runtime: Runtime) -> None:
        super().__init__(runtime.deadline, runtime.progress, runtime.list_cache)
        self._discovery = threading.local()  # `service` is the one whose proxy this thread is making
        self._config = login.cloud_region(connection)
        session = self._config.get_session()
        runtime.cleanup.callback(session.session.close)  # the SDK keeps its session alive until the process ends
        session.client, session.login_error = self, login.login_error
        access = login.log_in(session)
        self.project: str = access.project_id
        session.project = self.project
        self.project_name: str = access.project_name or ""
        self.is_admin = "admin" in access.role_names
        self.regions = _regions(access.service_catalog.catalog)
        self.region = _region(self._config.get_region_name(), self.regions)
        self._present = endpoints.prepare(self._config, self.region, _SERVICES)
        self._sdk = openstack.connection.Connection(config=self._config)
        self._sdk.cache_enabled = False  # clouds.yaml can ask for a cache, but a poll must see each change
        self._proxy_locks = {service: threading.Lock() for service in _SERVICES}

    def has(self, service: str) -> bool:
        """Return whether the region has this service, clouds.yaml leaves it on, and it has not been found dead."""
        return service in self._present and service not in self.dead_services

    def proxy(self, service: str) -> Any:
        """Return the SDK's proxy for a service. The first call may discover the service's versions."""
        with self._proxy_locks[service]:
            if service not in self._present:
                raise CloudError(f"Region {self.region}", f"its catalog has no {service} service", "Ask its operator")
            self._discovery.service = service
            try:
                proxy = getattr(self._sdk, service.replace("-", "_"))
            except (SDKException, keystone_errors.ClientException) as error:
                raise self._unusable(service, str(error)) from None
            finally:
                self._discovery.service = None
            # For a version that it cannot use, the SDK returns an object without the service's methods.
            if not isinstance(proxy, openstack.proxy.Proxy) or proxy.__class__ is openstack.proxy.Proxy:
                raise self._unusable(service, "it has no version that openstacksdk supports and clouds.yaml allows")
            return proxy

    def _unusable(self, service: str, cause: str) -> ApiError:
        remedy = "Check the service's settings in clouds.yaml, or ask the cloud's operator"
        error = ApiError(f"The {service} service", cause, remedy)
        error.silent_service = service
        self.dead_services.add(service)
        return error

    def service_of(self, request: Request) -> str:
        if request.is_preparatory:
            return getattr(self._discovery, "service", None) or ""
        return request.path.partition("/")[0]

    def is_answer(self, request: Request, status: int) -> bool:
        return status not in _GATEWAY_ERRORS or self.service_of(request) not in _OPTIONAL_SERVICES

    def note_answer(self, service: str) -> None:
        """Tell the run's later tasks too, so that they do not take a short outage for a dead service."""
        if service in _SERVICES and not super().has_answered(service):
            with suppress(TimedOut), self._entry_of(service) as entry:  # the reply must not be lost for this
                entry.write("answered")
        super().note_answer(service)

    def has_answered(self, service: str) -> bool:
        if service not in _SERVICES or super().has_answered(service):
            return super().has_answered(service)
        with self._entry_of(service) as entry:
            return entry.read() is not None

    def _entry_of(self, service: str) -> AbstractContextManager[token_cache.Entry]:
        config = self._config
        place = (config.get_region_name(service), config.get_interface(service), config.get_endpoint(service))
        return token_cache.locked_entry(f"{service} of {self.project} at {place}", self.deadline)

    @property
    def network(self) -> NetworkProxy:
        return cast("NetworkProxy", self.proxy("network"))

    @property
    def load_balancer(self) -> LoadBalancerProxy:
        return cast("LoadBalancerProxy", self.proxy("load-balancer"))

    @property
    def compute(self) -> ComputeProxy:
        return cast("ComputeProxy", self.proxy("compute"))

    @property
    def block_storage(self) -> BlockStorageProxy:
        return cast("BlockStorageProxy", self.proxy("block-storage"))

    @property
    def image(self) -> ImageProxy:
        return cast("ImageProxy", self.proxy("image"))

    @property
    def dns(self) -> DnsProxy:
        return cast("DnsProxy", self.proxy("dns"))

    @property
    def key_manager(self) -> KeyManagerProxy:
        return cast("KeyManagerProxy", self.proxy("key-manager"))

    def owns(self, item: Json) -> bool:
        """Return whether the item states that it belongs to our project."""
        return project_of(item) == self.project

    def is_foreign(self, item: Json) -> bool:
        """Return whether the item states that it belongs to another project.

        Use this for Nova and Cinder. They list only the token's project, and may leave the project out of an item.
        """
        return bool(project_of(item)) and not self.owns(item)

    def own_items(self, path: str, key: str, **params: Any) -> list[Json]:
        """Return the items of our project.

        Use this for Neutron and Octavia. They also list other projects' items, and may ignore a filter without an
        error.
        """
        items = self.items(path, key, project_id=self.project, **params)
        for item in items:
            if project_of(item) is None:
                raise replies.incomplete(path, item, "project_id")
        return [item for item in items if self.owns(item)]

    def items(self, path: str, key: str, **params: Any) -> list[Json]:
        """Return the items of all pages of a list. `key` is the name of the list in the reply."""

        def fetch(marker: str | None) -> Page:
            try:
                body = self.get(path, **params, **({_marker_name(key): marker} if marker else {}))
            except ApiError as error:
                if marker and error.status in (400, 404):  # the last item of the previous page was deleted
                    raise ListShifted from None
                raise
            if not isinstance(body, dict) or not isinstance(body.get(key), list):
                raise CloudError(f"GET {path}", f"the reply has no list of {key}", "Check the service's endpoint")
            replies.require(body[key], _REQUIRED.get(key, ("id",)), path)
            return Page(body[key], _next_marker(body, key))

        return read_pages(fetch, path, self)

    def call(self, request: Request, *, tolerate: Collection[int] = ()) -> Reply:
        self.proxy(request.path.partition("/")[0])  # a discovery of versions must not hold one of the slots
        return super().call(request, tolerate=tolerate)

    def send(self, request: Request, timeout: float) -> Response:
        """Make a raw call through the service's proxy."""
        service, _slash, path = request.path.partition("/")
        later = request.microversion if isinstance(request, VersionedRequest) else None
        response = self.proxy(service).request(
            f"/{path}",
            request.method,
            json=request.body,
            params=request.params,
            headers={"Accept": "application/json"},
            microversion=later or _SERVICES[service],
        )
        return cast("Response", response)

    def explain(self, request: Request, reply: Reply) -> ApiError:
        code, message = _reason(reply.body)
        if re.search(r"quota|LimitExceeded|exceeds allowed|overLimit", f"{code} {message}", re.IGNORECASE):
            return error_from_reply(request, reply, message, "Ask for a higher quota, or free some", code=code)
        if reply.status == 406 and self.service_of(request) == "compute":
            remedy = "slipway.cloud needs Nova's microversion 2.52 (Pike) or later. Ask the cloud's operator"
            return error_from_reply(request, reply, message, remedy, code=code)
        busy = reply.status in (400, 409, 412) and _BUSY.search(f"{code} {message}") is not None
        remedy = "Check the credentials and their roles in the project" if reply.status in (401, 403) else ""
        return error_from_reply(request, reply, message, remedy, code=code, busy=busy)


def _next_marker(body: Json, key: str) -> str | None:
    """Return the marker of the next page.

    Glance and Barbican have its link in `next`, Designate in `links.next`, and the other services in `<key>_links`.
    """
    links = [link.get("href") or "" for link in body.get(f"{key}_links") or () if link.get("rel") == "next"]
    if isinstance(body.get("links"), dict):
        links.append(body["links"].get("next") or "")
    next_url = links[0] if links else body.get("next") or ""
    markers = parse_qs(urlsplit(next_url).query).get(_marker_name(key))
    return markers[0] if markers else None


def _marker_name(key: str) -> str:
    return "offset" if key == "secrets" else "marker"


def _regions(catalog: list[Json]) -> set[str]:
    endpoints = [item for service in catalog if service["type"] == "network" for item in service.get("endpoints") or ()]
    return {endpoint.get("region_id") or endpoint.get("region") or "" for endpoint in endpoints}


def _region(wanted: str | None, regions: set[str]) -> str:
    if wanted and regions and wanted not in regions:
        raise UnknownRegion(wanted, "this cloud has no such region", regions)
    if not wanted and len(regions) > 1:
        raise RegionMissing("this cloud has several", f"Give one of {', '.join(sorted(regions))}", max(regions))
    return wanted or next(iter(regions), "")


def _reason(body: Any) -> tuple[str, str]:
    """Return the code and the message of an error. Each service has its own format for them."""
    if not isinstance(body, dict):
        return "", ""
    if "faultstring" in body:
        return "", str(body["faultstring"])
    if "title" in body and "description" in body:  # Barbican
        return "", " ".join(str(body["description"]).split())
    if "type" in body and "request_id" in body:  # Designate
        details = body["errors"].get("errors") or () if isinstance(body.get("errors"), dict) else ()
        messages = [body.get("message") or body["type"], *(detail.get("message") for detail in details)]
        return str(body["type"]), ": ".join(map(str, filter(None, messages)))
    name, inner = next(((name, inner) for name, inner in body.items() if isinstance(inner, dict)), ("", body))
    return str(inner.get("type") or name), " ".join(str(inner.get("message") or "").split())
