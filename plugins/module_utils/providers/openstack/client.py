"""openstacksdk's configuration and session: one login, and endpoints from the catalog without discovery requests."""

from __future__ import annotations

import os
import re
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, cast
from urllib.parse import parse_qs, urlsplit

from ...engine.http import ApiError, Client, Json, Reply, Request, Response, error_from_reply, no_answer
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


# A request's path begins with one of these. Each has its version's path, and the microversion that we speak.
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
class _LoggedIn:
    status_code: int = 201
    content: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)

    def json(self) -> None:
        return None


class OpenStackClient(Client):
    def __init__(self, connection: Connection, runtime: Runtime) -> None:
        super().__init__(runtime.deadline, runtime.progress, runtime.list_cache)
        try:
            self._config = _configuration(connection)
            self._session = self._config.get_session()
        except (SDKException, keystone_errors.ClientException, OSError, TypeError) as error:
            raise CloudError("OpenStack credentials", str(error), _CREDENTIALS) from None
        except Exception as error:
            # A YAML error quotes the line that it stumbled on, which may hold the password.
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
        return bool(self._urls[service])

    def owns(self, item: Json) -> bool:
        return project_of(item) == self.project

    def is_foreign(self, item: Json) -> bool:
        """For Nova and Cinder, which list only the token's project and may leave the project out of an item."""
        return bool(project_of(item)) and not self.owns(item)

    def own_items(self, path: str, key: str, **params: Any) -> list[Json]:
        """For Neutron and Octavia, which show other projects' items and may ignore a filter without an error."""
        items = self.items(path, key, project_id=self.project, **params)
        for item in items:
            if project_of(item) is None:
                raise replies.incomplete(path, item, "project_id")
        return [item for item in items if self.owns(item)]

    def items(self, path: str, key: str, **params: Any) -> list[Json]:
        def fetch(marker: str | None) -> Page:
            try:
                body = self.get(path, **params, **({"marker": marker} if marker else {}))
            except ApiError as error:
                if marker and error.status in (400, 404):  # the item that marked our place is gone
                    raise ListShifted from None
                raise
            if not isinstance(body, dict) or not isinstance(body.get(key), list):
                raise CloudError(f"GET {path}", f"the reply has no list of {key}", "Check the service's endpoint")
            replies.require(body[key], _REQUIRED.get(key, ("id",)), path)
            links = [link.get("href") or "" for link in body.get(f"{key}_links") or () if link.get("rel") == "next"]
            following = parse_qs(urlsplit(next(iter(links), body.get("next") or "")).query)
            return Page(body[key], next(iter(following.get("marker", ())), None))

        return read_pages(fetch, path)

    def send(self, request: Request, timeout: float) -> Response:
        self._session.timeout = timeout  # also for a login that an expired token brings about
        service, _slash, path = request.path.partition("/")
        url = str(getattr(self._auth, "auth_url", "")) if request is _LOGIN else self._urls[service]
        if not url:
            raise CloudError(f"Region {self.region}", f"its catalog has no {service} service", "Ask its operator")
        try:
            if request is _LOGIN:
                self._auth.get_access(self._session)
                return _LoggedIn()
            microversion = _SERVICES[service][1]
            headers = {"Accept": "application/json"}
            headers |= {"OpenStack-API-Version": microversion} if microversion else {}
            for _login in range(2):
                response = self._session.request(
                    f"{url}/{path}",
                    request.method,
                    json=request.body,
                    params=request.params,
                    headers=dict(headers),
                    raise_exc=False,
                    log=False,
                    allow_reauth=False,  # it gives up if another thread has just dropped the same token
                )
                if response.status_code != 401:
                    break
                self._drop_token(response.request.headers.get("X-Auth-Token"))
        except keystone_errors.HttpError as error:  # only a login raises these
            headers = getattr(error.response, "headers", {})
            raise _login_error(Reply(error.http_status, None, headers)) from None
        except keystone_errors.ClientException as error:
            raise no_answer(url, error) from None
        return cast("Response", response)

    def _drop_token(self, refused: str | None) -> None:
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
        found = self._config.get_endpoint(service)
        found = found or self._config.get_endpoint_from_catalog(service, region_name=self.region or None)
        url = str(found or "").rstrip("/")
        return url if not url or re.search(r"/v\d[\d.]*(/|$)", urlsplit(url).path) else f"{url}/{_SERVICES[service][0]}"


def _configuration(connection: Connection) -> Any:
    # Credentials that are given whole must not be mixed with another account's from the environment.
    only_auth = bool(connection.auth and connection.auth.get("auth_url") and not connection.cloud)
    loader = openstack.config.OpenStackConfig(
        load_yaml_config=not only_auth, load_envvars=not only_auth, app_name="slipway"
    )
    cloud = connection.cloud
    if not (cloud or only_auth or os.environ.get("OS_CLOUD") or os.environ.get("OS_AUTH_URL")):
        # A stray OS_ variable adds a cloud without credentials, which would win over the only real one.
        clouds = [name for name in loader.get_cloud_names() if name not in ("envvars", "defaults")]
        if len(clouds) != 1:
            cause = f"clouds.yaml has several clouds: {', '.join(sorted(clouds))}" if clouds else "none were found"
            raise SDKException(cause)
        cloud = clouds[0]
    given = {"auth": connection.auth, "region_name": connection.region, "cacert": connection.ca_cert}
    settings: Json = {name: value for name, value in given.items() if value}
    unchecked = loader.get_one(cloud, validate=False, **settings).config
    auth = unchecked.get("auth", {})
    if unchecked.get("auth_type") == "password":
        login = {**unchecked, **auth}  # the OS_ variables are not yet under auth
        has_default_domain = login.get("default_domain_id") or login.get("default_domain_name")
        if auth.get("application_credential_secret"):
            settings["auth_type"] = "v3applicationcredential"
        elif str(login.get("auth_url")).rstrip("/").endswith("/v3") and not has_default_domain:
            # This plugin spares asking Keystone for its versions, but wants a domain for each name, even beside an id.
            with suppress(keystone_errors.OptionError):
                return loader.get_one(cloud, auth_type="v3password", **settings)
    return loader.get_one(cloud, **settings)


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
    """Each service wraps its error in its own way."""
    if not isinstance(body, dict):
        return "", ""
    if "faultstring" in body:
        return "", str(body["faultstring"])
    name, inner = next(((name, inner) for name, inner in body.items() if isinstance(inner, dict)), ("", body))
    return str(inner.get("type") or name), " ".join(str(inner.get("message") or "").split())
