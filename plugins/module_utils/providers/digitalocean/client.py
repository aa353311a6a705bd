"""Sends requests to DigitalOcean through python-digitalocean, and handles its pages, errors and rate limits."""

from __future__ import annotations

import os
import re
import threading
import time
from collections import deque
from typing import Any
from urllib.parse import urlsplit

from ...engine.http_client import ApiError, Client, Json, Reply, Request, Response, error_from_reply
from ...engine.paging import Page, read_pages
from ...engine.runtime import Runtime
from ...model.errors import CloudError
from ...options.connection import Connection
from .. import replies
from .descriptor import TOKEN_VARIABLES
from .sdk import Sdk

KEYS = "account/keys"
PAGE_SIZE = 200
_URL_VARIABLES = ("DIGITALOCEAN_API_URL", "DIGITALOCEAN_END_POINT")
_CREDENTIALS = "DigitalOcean credentials"
_NEW_KEY_SECONDS = 60.0
# The fields that the items of a list must have. For other lists it is the id alone.
_REQUIRED = {
    "droplets": ("id", "name", "status", "region"),
    "reserved_ips": ("ip",),
    "tags": ("name",),
    "domain_records": ("id", "type"),
    "sizes": ("slug",),
    "regions": ("slug",),
    "domains": (),
    "members": (),
}
_BUSY = re.compile(r"pending event|processes previous actions", re.IGNORECASE)
_NO_ACCESS = re.compile(r"not authorized|not have access|permission|scope", re.IGNORECASE)
_REMEDIES = (
    (r"\blimit\b|quota", "Ask DigitalOcean for a higher limit, delete unused resources, or make the cluster smaller"),
    (r"not available|unavailable|capacity", "Choose another size or region, or try later"),
    (r"per hour|first hour", "Try again in an hour"),
    (r"overlaps|reserved for", "Choose another range, or leave cidr out"),
    (r"already exists|duplicate name", "Run again; if that fails too, rename or delete the one that has the name"),
)


class RateLimiter:
    """Allows a fixed number of requests in any minute.

    Other processes that use the same token count against the same limit, so HTTP 429 can still occur.
    """

    def __init__(self, per_minute: int, runtime: Runtime) -> None:
        self._runtime = runtime
        self._send_times: deque[float] = deque(maxlen=per_minute)
        self._lock = threading.Lock()

    def wait(self) -> None:
        """Wait until one more request may be sent, and count that request."""
        deadline = self._runtime.deadline
        with self._lock:
            send_at = now = time.monotonic()
            if len(self._send_times) == self._send_times.maxlen:
                # One second more than a minute, because the API counts a request when it arrives.
                send_at = max(now, self._send_times[0] + 61 * deadline.pace)
            self._send_times.append(send_at)
        if send_at > now:
            self._runtime.progress.say("pace", f"waiting for DigitalOcean's rate limit: {send_at - now:.0f} s")
            deadline.sleep(send_at - now)


class DigitalOceanClient(Client):
    def __init__(self, connection: Connection, runtime: Runtime, region: str) -> None:
        super().__init__(runtime.deadline, runtime.progress, runtime.list_cache)
        self.region = region
        self.sdk = Sdk(_api_url(connection), _token(connection), connection.ca_cert, self.call)
        runtime.cleanup.callback(self.sdk.close)
        self._requests, self._key_lists = RateLimiter(250, runtime), RateLimiter(10, runtime)
        self._key_is_new_until = 0.0

    def items(self, path: str, key: str = "", **params: Any) -> list[Json]:
        """Read a whole list from the API. `key` is the name of the list in the reply, if it differs from the path."""

        key = key or path

        def fetch(cursor: tuple[int, int] | None) -> Page:
            number, count = cursor or (1, 0)
            body = self.get(path, **params, page=number, per_page=PAGE_SIZE)
            total = (body.get("meta") or {}).get("total") if isinstance(body, dict) else None
            if not isinstance(body, dict) or (key not in body and total != 0):
                raise CloudError(f"GET {path}", "the reply holds no list", "Check that api_url is DigitalOcean's API")
            found = body.get(key) or []
            replies.require(found, _REQUIRED.get(key, ("id",)), path)
            count += len(found)
            more = ((body.get("links") or {}).get("pages") or {}).get("next") or count < (total or 0)
            return Page(found, (number + 1, count) if more else None, total)

        return read_pages(fetch, path, self)

    def cached_items(self, path: str, key: str = "", **params: Any) -> list[Json]:
        """Return a whole list like `items`, but through the list cache."""
        return self.list_cache.get(path, lambda: self.items(path, key, **params), params)

    def item(self, path: str, key: str) -> Json | None:
        """Return one item, or None if it does not exist. `key` is its name in the reply."""
        found = self.fetch(path)
        if found is None:
            return None
        replies.require([found], [key], path)
        return dict(found[key])

    def post(self, path: str, key: str, body: Json) -> Json:
        """Send a request that creates one item, and return the item. Call this inside `create_once`."""
        return self.written(self.write("POST", path, body), key, path)

    def written(self, reply: Any, key: str, path: str) -> Json:
        """Return the item in the reply to a write. `key` is its name in the reply."""
        if not isinstance(reply, dict) or not reply.get(key):
            raise CloudError(path, f"the cloud accepted the request, but its reply holds no {key}", "Run again")
        return dict(reply[key])

    def send(self, request: Request, timeout: float) -> Response:
        if (request.method, request.path) == ("GET", KEYS):
            self._key_lists.wait()
        self._requests.wait()
        response = self.sdk.send(request, timeout)
        if (request.method, request.path) == ("POST", KEYS):
            self._key_is_new_until = time.monotonic() + _NEW_KEY_SECONDS * self.deadline.pace
        return response

    def explain(self, request: Request, reply: Reply) -> ApiError:
        body = reply.body if isinstance(reply.body, dict) else {}
        message = " ".join(str(body.get("message") or "").split()).rstrip(".")
        if reply.status == 401:
            remedy = f"Check api_token or {TOKEN_VARIABLES[0]}, and that the token has not expired"
            return ApiError(_CREDENTIALS, "the token was refused (HTTP 401)", remedy, status=401)
        remedy = next((remedy for words, remedy in _REMEDIES if re.search(words, message, re.IGNORECASE)), "")
        if reply.status in (400, 422) and request.path.startswith("load_balancers"):
            remedy = _balancer_remedy(request.body or {}, message) or remedy
        if reply.status == 403 and not remedy:
            remedy = "Check that the token has the scopes that docs/clouds/digitalocean.md lists"
        busy = reply.status < 500 and self._is_busy(request, reply.status, message)
        error = error_from_reply(request, reply, message, remedy, code=str(body.get("id") or ""), busy=busy)
        # These headers describe the hourly limit, even if it was the limit per minute that was reached.
        reset = reply.headers.get("ratelimit-reset", "")
        if reply.status == 429 and reply.headers.get("ratelimit-remaining") == "0" and reset.isdecimal():
            error.retry_after = error.retry_after or min(max(int(reset) - time.time(), 0.0), 60.0)
        return error

    def _is_busy(self, request: Request, status: int, message: str) -> bool:
        """Return whether a refusal is temporary. The API has no error codes for these, so its text is read."""
        if _BUSY.search(message):
            return True
        # Two VPCs that are created at the same time can be given the same free range.
        if (request.method, request.path) == ("POST", "vpcs"):
            return "overlap" in message and "ip_range" not in request.body
        # For a short time, a VPC still counts members that were just deleted.
        if request.method == "DELETE" and request.path.startswith("vpcs/"):
            return status in (403, 409) and "default" not in message and not _NO_ACCESS.search(message)
        # For a short time, a volume is still attached to a droplet that was just deleted.
        if request.method == "DELETE" and request.path.startswith("volumes/"):
            return status == 409 or (status == 422 and "attached" in message)
        # For a short time, a certificate is still in use by a load balancer that no longer has it.
        if request.method == "DELETE" and request.path.startswith("certificates/"):
            return status == 403 and re.search(r"in use|being used", message, re.IGNORECASE) is not None
        # A new SSH key takes a moment until a droplet can use it.
        return "invalid key identifiers" in message and time.monotonic() < self._key_is_new_until


def _balancer_remedy(body: Json, message: str) -> str:
    """Return the remedy for the refusals that DigitalOcean may give, but whose text is not known."""
    if len(body.get("droplet_ids") or ()) > 10 and re.search("droplet|target", message, re.IGNORECASE):
        return "DigitalOcean may allow at most 10 droplets as targets. Name fewer, or use a Service's load balancer"
    if body.get("network") == "INTERNAL" and "firewall" in body and "firewall" in message.lower():
        return "If DigitalOcean cannot restrict an internal load balancer, leave out allowed_cidrs"
    return ""


def _from_environment(names: tuple[str, ...]) -> str:
    return next(filter(None, (os.environ.get(name, "").strip() for name in names)), "")


def _token(connection: Connection) -> str:
    token = connection.api_token or _from_environment(TOKEN_VARIABLES)
    if not token:
        raise CloudError(_CREDENTIALS, "none were found", f"Give api_token, or set {TOKEN_VARIABLES[0]}")
    if not (token.isascii() and token.isprintable()):
        raise CloudError(_CREDENTIALS, "the token holds characters that no token has", "Copy it again")
    return token


def _api_url(connection: Connection) -> str:
    """Return the API's URL. It ends with a slash, because otherwise the SDK drops its last segment."""
    url = connection.api_url or _from_environment(_URL_VARIABLES) or "https://api.digitalocean.com"
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise CloudError("api_url", f"{url!r} is not a URL", "Give one such as https://api.digitalocean.com")
    return url.rstrip("/").removesuffix("/v2") + "/v2/"
