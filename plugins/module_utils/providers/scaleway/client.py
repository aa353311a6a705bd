"""Gives the adapters Scaleway's API classes, sends their requests, and handles pages, zones and errors."""

from __future__ import annotations

from collections.abc import Callable, Container
from contextlib import suppress
from typing import Any

from ...engine.http_client import ApiError, Client, Json, Reply, Request, Response, Retry, error_from_reply, no_answer
from ...engine.paging import Page, read_pages
from ...engine.runtime import Runtime, in_parallel
from ...options.connection import Connection
from .. import replies
from . import profile
from .sdk import Api, Operation

with suppress(ImportError):  # the registry reports it
    import requests

PAGE_SIZE = 100
# Paris 3 has no load balancers and no gateways, and the SDK does not know these two zones of Milan yet.
ZONES_WITH_FEWER_PRODUCTS = ("fr-par-3", "it-mil-2", "it-mil-3")
_NOT_IN_ZONE = "not_in_zone"
# By API and list: the fields that its items must have. For other lists it is the id alone.
_REQUIRED = {
    ("instance", "rules"): ("id", "direction", "action", "protocol", "ip_range"),
    ("block", "volumes"): ("id", "status", "size"),
    ("block", "volume_types"): (),
    ("ipam", "ips"): ("id", "address"),
    ("lb", "lbs"): ("id", "status"),
    ("lb", "ips"): ("id", "ip_address"),
    ("lb", "frontends"): ("id", "inbound_port"),
    ("lb", "private_network"): ("private_network_id",),
    ("lb", "lb_types"): ("name",),
    ("domain", "dns_zones"): ("domain",),
    ("domain", "records"): ("id", "type"),
    ("marketplace", "images"): (),
    ("product-catalog", "products"): (),
    ("iam", "quota"): ("name",),
}
_REMEDIES = {
    "denied_authentication": "Check secret_key, SCW_SECRET_KEY or the profile; the API key may have expired",
    "permissions_denied": "Check project_id, and give the API key the permission sets in docs/clouds/scaleway.md",
    "quotas_exceeded": "Ask Scaleway for a higher quota, delete unused resources, or make the cluster smaller",
    "out_of_stock": "Choose another size or zone, or try later",
    "locked": "Ask Scaleway's support why it is locked",
}


class ScalewayClient(Client):
    """Each API class is imported when an adapter first uses it, because importing all of them slows every task."""

    def __init__(self, connection: Connection, runtime: Runtime) -> None:
        super().__init__(runtime.deadline, runtime.progress, runtime.list_cache)
        self._settings = profile.load(connection)
        self._verify = connection.ca_cert or not self._settings.api_allow_insecure
        self._session = runtime.cleanup.enter_context(requests.Session())
        self.project = str(self._settings.default_project_id).lower()
        self.organization = str(self._settings.default_organization_id or "")
        self.location = profile.location_of(self._settings, connection.region)

    @property
    def instance(self) -> Api:
        from scaleway.instance.v1.custom_api import InstanceUtilsV1API

        return Api(self, "instance", InstanceUtilsV1API)

    @property
    def block(self) -> Api:
        from scaleway.block.v1 import BlockV1API

        return Api(self, "block", BlockV1API)

    @property
    def vpc(self) -> Api:
        from scaleway.vpc.v2 import VpcV2API

        return Api(self, "vpc", VpcV2API)

    @property
    def ipam(self) -> Api:
        from scaleway.ipam.v1 import IpamV1API

        return Api(self, "ipam", IpamV1API)

    @property
    def lb(self) -> Api:
        from scaleway.lb.v1 import LbV1ZonedAPI

        return Api(self, "lb", LbV1ZonedAPI)

    @property
    def gateway(self) -> Api:
        from scaleway.vpcgw.v2 import VpcgwV2API

        return Api(self, "vpc-gw", VpcgwV2API)

    @property
    def domain(self) -> Api:
        from scaleway.domain.v2beta1 import DomainV2Beta1API

        return Api(self, "domain", DomainV2Beta1API)

    @property
    def iam(self) -> Api:
        from scaleway.iam.v1alpha1 import IamV1Alpha1API

        return Api(self, "iam", IamV1Alpha1API)

    @property
    def marketplace(self) -> Api:
        from scaleway.marketplace.v2 import MarketplaceV2API

        return Api(self, "marketplace", MarketplaceV2API)

    @property
    def product_catalog(self) -> Api:
        from scaleway.product_catalog.v2alpha1 import ProductCatalogV2Alpha1PublicCatalogAPI

        return Api(self, "product-catalog", ProductCatalogV2Alpha1PublicCatalogAPI)

    def send(self, request: Request, timeout: float) -> Response:
        is_text = isinstance(request.body, bytes)
        headers = {
            "Accept": "application/json",
            "User-Agent": f"{self._settings.user_agent} slipway.cloud",
            "X-Auth-Token": self._settings.secret_key or "",
            **({"Content-Type": "text/plain"} if is_text else {}),
        }
        try:
            return self._session.request(
                request.method,
                self._settings.api_url + request.path,
                params=request.params,
                headers=headers,
                data=request.body if is_text else None,
                json=None if is_text else request.body,
                timeout=timeout,
                verify=self._verify,
                allow_redirects=False,  # a redirect would send the secret key to another address
            )
        except requests.RequestException as error:
            raise no_answer(self._settings.api_url, error) from None

    def explain(self, request: Request, reply: Reply) -> ApiError:
        body = reply.body if isinstance(reply.body, dict) else {}
        message = _reason(body).replace(self._settings.secret_key or "", "********")
        code = _code(reply.status, body, message)
        busy = code == "transient_state" or body.get("precondition") == "resource_still_in_use"
        return error_from_reply(request, reply, message, _REMEDIES.get(code, ""), code=code, busy=busy)

    def items(self, operation: Operation, key: str, page_size: int = PAGE_SIZE, **arguments: Any) -> list[Json]:
        """Return the items of all pages of a list. `key` is the name of the list in the reply.

        The SDK's own methods for all pages do not notice when a list changes between two pages, and can skip an item.
        """
        size = {"per_page" if operation.product == "instance" else "page_size": page_size}
        required = [*_REQUIRED.get((operation.product, key), ("id",)), *arguments.keys() & {"project", "project_id"}]

        def page(cursor: tuple[int, int, list[Json]] | None) -> Page:
            number, count, previous = cursor or (1, 0, [])
            request, reply = operation.send(**arguments, **size, page=number)
            found, total = _items_and_total(reply, request.path, key)
            replies.require(found, required, request.path)
            # Without a total, the list ends with an empty page. A list without pages repeats the same page instead.
            if total is None and found == previous:
                return Page([])
            count += len(found)
            has_more = total is None or count < total
            return Page(found, (number + 1, count, found) if has_more else None, total)

        return read_pages(page, f"The list of {key.replace('_', ' ')}", self)

    def own_items(self, operation: Operation, key: str, **arguments: Any) -> list[Json]:
        """Return the project's items. Each is checked, because an API may ignore the filter."""
        owner = self.project_field(operation)
        return [item for item in self.items(operation, key, **owner, **arguments) if owner.items() <= item.items()]

    def project_field(self, operation: Operation) -> Json:
        """Return the field that names our project, for a filter or a body. Its name depends on the API."""
        return {"project" if operation.product == "instance" else "project_id": self.project}

    def items_in_all_zones(self, operation: Operation, key: str) -> list[Json]:
        """Return a list from every zone that has the product."""
        return self.in_all_zones(lambda zone: self.items(operation, key, zone=zone))

    def in_all_zones(
        self, read: Callable[[str], list[Json]], optional_zones: Container[str] | None = None
    ) -> list[Json]:
        """Read a list in every zone of the region in parallel, and add its `zone` to each item.

        The product may be missing from the `optional_zones`, which by default are all zones. It is an error if it is
        missing from another zone, or from every zone.
        """
        missing: list[ApiError] = []

        def in_zone(zone: str) -> list[Json]:
            try:
                return [{**item, "zone": zone} for item in read(zone)]
            except ApiError as error:
                if not _lacks_product(zone, error) or (optional_zones is not None and zone not in optional_zones):
                    raise
                missing.append(error)
                return []

        found = in_parallel(in_zone, self.location.zones)
        if len(missing) == len(self.location.zones):
            raise missing[0]
        return [item for items in found for item in items]


def _lacks_product(zone: str, error: ApiError) -> bool:
    """Return whether the error can mean that the zone does not offer the product.

    No recording shows that answer. So in a zone that is known to lack products, every final refusal counts.
    """
    is_final_refusal = bool(error.status) and error.retry is Retry.NEVER
    return error.code == _NOT_IN_ZONE or (is_final_refusal and zone in ZONES_WITH_FEWER_PRODUCTS)


def _items_and_total(reply: Reply, path: str, key: str) -> tuple[list[Json], int | None]:
    """Return the items of one page, and the length of the whole list if the reply states it."""
    body = reply.body if isinstance(reply.body, dict) else {}
    total = body.get("total_count")
    if total is None:
        total = reply.headers.get("X-Total-Count")
    found = body.get(key)
    if isinstance(found, dict):  # server types are a mapping by name
        found = [{**(item or {}), "id": name, "name": name} for name, item in found.items()]
    if found is None and (total in (0, "0") or (total is None and key in body)):
        found = []
    if not isinstance(found, list):
        raise ApiError(f"GET {path}", f"the reply has no list of {key}", "Check that api_url is Scaleway's API")
    return found, None if total is None else int(total)


def _details(body: Json) -> list[Json]:
    details = body.get("details")
    return [item for item in details if isinstance(item, dict)] if isinstance(details, list) else []


def _code(status: int, body: Json, message: str) -> str:
    """Return the type of an error. Older APIs leave it out or give a general one, so it is derived from the status."""
    kind = str(body.get("type") or "")
    wrong_zone = status == 400 and any(item.get("argument_name") == "zone" for item in _details(body))
    if status == 501 or wrong_zone or (status == 404 and body and not kind):
        return _NOT_IN_ZONE
    if status == 401:
        return "denied_authentication"
    if status == 403 and "quota" in message.lower():
        return "quotas_exceeded"
    return kind or ("permissions_denied" if status == 403 else "")


def _reason(body: Json) -> str:
    """Return an error's message together with its details."""
    details = [body.get(key) for key in ("help_message", "reason", "resource", "resource_id", "current_state")]
    for item in _details(body):
        if "quota" in item:
            details.append(f"{item.get('resource')}: {item.get('current')} of {item['quota']} used")
        elif "argument_name" in item:
            details.append(f"{item['argument_name']}: {item.get('help_message') or item.get('reason')}")
        else:
            details.append(" ".join(map(str, item.values())))
    if isinstance(fields := body.get("fields"), dict):
        details += [f"{name}: {problems}" for name, problems in fields.items()]
    said = ", ".join(str(detail) for detail in details if detail)
    return ": ".join(filter(None, (str(body.get("message") or ""), said)))
