"""Sends requests to OpenStack, with openstacksdk's configuration and session.

It logs in once, and takes the endpoints from the service catalog without any discovery request.
"""

from __future__ import annotations

import os
import re
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, cast
from urllib.parse import parse_qs, urlsplit

from ...engine.http_client import ApiError, Client, Json, Reply, Request, Response, error_from_reply, no_answer
from ...engine.paging import ListShifted, Page, read_pages
from ...engine.runtime import Runtime
from ...model.errors import CloudError, suggest
from ...options.connection import Connection
from .. import replies
from .fields import project_of

try:
    import openstack.config
    from keystoneauth1 import exceptions as keystone_errors
    from openstack.exceptions import SDKException
except ImportError:  # the registry reports it
    pass


# For each service: the path of its API version, and the microversion that we use.
_SERVICES = {
    "network": ("v2.0", None),
    "load-balancer": ("v2", None),
    "compute": ("v2.1", "compute 2.52"),  # tags in the create call
    "block-storage": ("v3", "volume 3.42"),  # growing an attached volume
    "image": ("v2", None),
}
# The fields that the items of a list must have. For other lists it is the id alone.
_REQUIRED = {
    "keypairs": ("keypair",),
    "servers": ("id", "status"),
    "volumes": ("id", "status", "size"),
    "subnets": ("id", "network_id", "cidr"),
    "ports": ("id", "network_id"),
    "floatingips": ("id", "floating_ip_address"),
    "loadbalancers": ("id", "provisioning_status"),
    "listeners": ("id", "protocol", "protocol_port"),
    "members": ("id", "address", "protocol_port"),
}
_LOGIN = Request("POST", "identity/auth/tokens")
_CREDENTIALS = "Give cloud (from clouds.yaml) or auth, or set OS_CLOUD or the OS_* variables"
_BUSY = re.compile(
    r"immutable|PENDING_|InUse|in use|task_state|vm_state building|RevisionNumberConstraintFailed"
    r"|status must be|must be available",
)


@dataclass(frozen=True)
class VersionedRequest(Request):
    """A request that may need a later microversion than its service's usual one. Older clouds refuse it with 406."""

    microversion: str | None = None


@dataclass(frozen=True)
class _LoggedIn:
    """An empty, successful reply to a login. The SDK does not return the real one."""

    status_code: int = 201
    content: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)

    def json(self) -> None:
        return None


class OpenStackClient(Client):
    """A client for all services of one region. A path begins with the service, such as `network/ports`."""

    def __init__(self, connection: Connection, runtime: Runtime) -> None:
        super().__init__(runtime.deadline, runtime.progress, runtime.list_cache)
        try:
            self._config = _configuration(connection)
            self._session = self._config.get_session()
        except (SDKException, keystone_errors.ClientException, OSError, TypeError) as error:
            raise CloudError("OpenStack credentials", str(error), _CREDENTIALS) from None
        except Exception as error:
            # A YAML error quotes the faulty line, which may hold the password.
            raise CloudError("clouds.yaml", f"it cannot be read ({type(error).__name__})", "Check its syntax") from None
        self._auth: Any = self._session.auth
        self._token_lock = threading.Lock()
        self.call(_LOGIN)
        access = self._auth.get_access(self._session)
        if not access.project_id:
            raise CloudError("OpenStack credentials", "they name no project", "Add project_name or project_id")
        self.project: str = access.project_id
        self.project_name: str = access.project_name or ""
        self.is_admin = "admin" in access.role_names
        self.regions = _regions(access.service_catalog.catalog)
        self.region = _region(self._config.get_region_name(), self.regions)
        self._urls = {service: self._url(service) for service in _SERVICES}

    def has(self, service: str) -> bool:
        """Return whether the region's catalog has this service."""
        return bool(self._urls[service])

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
                body = self.get(path, **params, **({"marker": marker} if marker else {}))
            except ApiError as error:
                if marker and error.status in (400, 404):  # the last item of the previous page was deleted
                    raise ListShifted from None
                raise
            if not isinstance(body, dict) or not isinstance(body.get(key), list):
                raise CloudError(f"GET {path}", f"the reply has no list of {key}", "Check the service's endpoint")
            replies.require(body[key], _REQUIRED.get(key, ("id",)), path)
            return Page(body[key], _next_marker(body, key))

        return read_pages(fetch, path)

    def send(self, request: Request, timeout: float) -> Response:
        self._session.timeout = timeout  # this also limits the login that follows an expired token
        service, _slash, path = request.path.partition("/")
        url = str(getattr(self._auth, "auth_url", "")) if request is _LOGIN else self._urls[service]
        if not url:
            raise CloudError(f"Region {self.region}", f"its catalog has no {service} service", "Ask its operator")
        try:
            if request is _LOGIN:
                self._auth.get_access(self._session)
                return _LoggedIn()
            later = request.microversion if isinstance(request, VersionedRequest) else None
            return self._send_with_token(request, f"{url}/{path}", microversion=later or _SERVICES[service][1])
        except keystone_errors.HttpError as error:  # only a login raises these
            headers = getattr(error.response, "headers", {})
            raise _login_error(Reply(error.http_status, None, headers)) from None
        except keystone_errors.ClientException as error:
            raise no_answer(url, error) from None

    def _send_with_token(self, request: Request, url: str, microversion: str | None) -> Response:
        """Send the request. If the token is refused, log in again and send the request once more."""
        headers = {"Accept": "application/json"}
        if microversion:
            headers["OpenStack-API-Version"] = microversion
        for _attempt in range(2):
            response = self._session.request(
                url,
                request.method,
                json=request.body,
                params=request.params,
                headers=dict(headers),
                raise_exc=False,
                log=False,
                allow_reauth=False,  # the SDK's own renewal gives up if another thread has just discarded the token
            )
            if response.status_code != 401:
                break
            self._drop_token(response.request.headers.get("X-Auth-Token"))
        return cast("Response", response)

    def _drop_token(self, refused: str | None) -> None:
        """Discard a refused token, unless another thread has already replaced it."""
        with self._token_lock:
            access = self._auth.auth_ref
            if access and access.auth_token == refused:
                self._auth.invalidate()

    def explain(self, request: Request, reply: Reply) -> ApiError:
        code, message = _reason(reply.body)
        if re.search(r"quota|LimitExceeded|exceeds allowed|overLimit", f"{code} {message}", re.IGNORECASE):
            return error_from_reply(request, reply, message, "Ask for a higher quota, or free some", code=code)
        busy = reply.status in (400, 409, 412) and _BUSY.search(f"{code} {message}") is not None
        remedy = "Check the credentials and their roles in the project" if reply.status in (401, 403) else ""
        return error_from_reply(request, reply, message, remedy, code=code, busy=busy)

    def _url(self, service: str) -> str:
        """Return the service's URL with its version, or "" if the region does not have the service."""
        found = self._config.get_endpoint(service)
        found = found or self._config.get_endpoint_from_catalog(service, region_name=self.region or None)
        url = str(found or "").rstrip("/")
        has_version = re.search(r"/v\d[\d.]*(/|$)", urlsplit(url).path)
        if not url or has_version:
            return url
        return f"{url}/{_SERVICES[service][0]}"


def _next_marker(body: Json, key: str) -> str | None:
    """Return the marker of the next page. Glance has its link in `next`, and the other services in `<key>_links`."""
    links = [link.get("href") or "" for link in body.get(f"{key}_links") or () if link.get("rel") == "next"]
    next_url = links[0] if links else body.get("next") or ""
    markers = parse_qs(urlsplit(next_url).query).get("marker")
    return markers[0] if markers else None


def _configuration(connection: Connection) -> Any:
    """Return the SDK's configuration, from the options, clouds.yaml and the OS_ variables."""
    # Complete credentials in `auth` must not be mixed with those of another account from the environment.
    only_auth = bool(connection.auth and connection.auth.get("auth_url") and not connection.cloud)
    loader = openstack.config.OpenStackConfig(
        load_yaml_config=not only_auth, load_envvars=not only_auth, app_name="slipway"
    )
    cloud = connection.cloud
    if not (cloud or only_auth or os.environ.get("OS_CLOUD") or os.environ.get("OS_AUTH_URL")):
        cloud = _only_cloud(loader)
    options = {"auth": connection.auth, "region_name": connection.region, "cacert": connection.ca_cert}
    settings: Json = {name: value for name, value in options.items() if value}

    unchecked = loader.get_one(cloud, validate=False, **settings).config
    if unchecked.get("auth_type") == "password":
        auth = unchecked.get("auth", {})
        if auth.get("application_credential_secret"):
            settings["auth_type"] = "v3applicationcredential"
        elif _can_skip_discovery({**unchecked, **auth}):  # the OS_ variables are not yet under auth
            # v3password needs a domain for each name, even if an id is given too. Without one, use the general plugin.
            with suppress(keystone_errors.OptionError):
                return loader.get_one(cloud, auth_type="v3password", **settings)
    return loader.get_one(cloud, **settings)


def _only_cloud(loader: Any) -> str:
    """Return the name of the only cloud in clouds.yaml."""
    # Any OS_ variable adds the cloud "envvars". It has no credentials here, but the SDK would choose it.
    clouds: list[str] = [name for name in loader.get_cloud_names() if name not in ("envvars", "defaults")]
    if len(clouds) != 1:
        cause = f"clouds.yaml has several clouds: {', '.join(sorted(clouds))}" if clouds else "none were found"
        raise SDKException(cause)
    return clouds[0]


def _can_skip_discovery(login: Json) -> bool:
    """Return whether the plugin v3password fits. It saves the request for Keystone's versions."""
    has_default_domain = login.get("default_domain_id") or login.get("default_domain_name")
    return str(login.get("auth_url")).rstrip("/").endswith("/v3") and not has_default_domain


def _regions(catalog: list[Json]) -> set[str]:
    endpoints = [item for service in catalog if service["type"] == "network" for item in service.get("endpoints") or ()]
    return {endpoint.get("region_id") or endpoint.get("region") or "" for endpoint in endpoints}


def _region(wanted: str | None, regions: set[str]) -> str:
    if wanted and regions and wanted not in regions:
        raise CloudError(f"Region {wanted!r}", "this cloud has no such region", suggest(wanted, regions))
    if not wanted and len(regions) > 1:
        raise CloudError("region", "this cloud has several", f"Give one of {', '.join(sorted(regions))}")
    return wanted or next(iter(regions), "")


def _login_error(reply: Reply) -> ApiError:
    if reply.status in (401, 403):
        remedy = "Check the user, the password, the project and their domains"
        return ApiError("OpenStack credentials", f"Keystone refused them (HTTP {reply.status})", remedy)
    return error_from_reply(_LOGIN, reply, "the login failed", "Check auth_url and the keys of auth")


def _reason(body: Any) -> tuple[str, str]:
    """Return the code and the message of an error. Each service has its own format for them."""
    if not isinstance(body, dict):
        return "", ""
    if "faultstring" in body:
        return "", str(body["faultstring"])
    name, inner = next(((name, inner) for name, inner in body.items() if isinstance(inner, dict)), ("", body))
    return str(inner.get("type") or name), " ".join(str(inner.get("message") or "").split())
