"""keystoneauth's session, changed so that every request of the SDK gets the client's retries, timeout and errors."""

from __future__ import annotations

import re
import threading
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from ...engine.http_client import ApiError, Client, Request, no_answer, unusable_reply

try:
    from keystoneauth1 import exceptions as keystone_errors
    from keystoneauth1.session import Session as KeystoneSession
except ImportError:  # the registry reports it
    KeystoneSession = object  # type: ignore[assignment, misc]

# keystoneauth reads these replies to a login or a discovery itself. The others are worth a retry.
_READ_BY_KEYSTONEAUTH = frozenset(range(300, 500)) - {408, 429}
_UP_TO_VERSION = re.compile(r".*?/v\d[\d.]*(?=/)")
# A firewall that drops packets would otherwise hold each attempt for the request's whole timeout.
_CONNECT_SECONDS = 10.0


class Session(KeystoneSession):
    """The client sets `client` and `login_error` before the first request."""

    client: Client
    login_error: Callable[[Exception], ApiError]
    project = ""  # its id, which the client sets after the login

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._token_lock = threading.Lock()

    def request(self, url: str, method: str, **options: Any) -> Any:  # type: ignore[override]
        raises = options.get("raise_exc", True)
        # keystoneauth's own retries would repeat a create, and its log would hold user data.
        options |= {"raise_exc": False, "log": False, "connect_retries": 0, "status_code_retries": 0}
        if service := (options.get("endpoint_filter") or {}).get("service_type"):
            path = self._below_endpoint(url)
            request = Request(method, f"{service}/{path.partition('?')[0]}")
            response = self.client.exchange(request, lambda timeout: self._with_token(path, request, timeout, options))
            if method == "GET" and response.status_code < 300 and response.content.strip() == b"{}":
                # The SDK would make an object of it that has a default in every field.
                raise unusable_reply(request, "the reply is empty")
            return response

        request = Request(method, url, is_preparatory=True)
        response = self.client.exchange(
            request, lambda timeout: self._once(url, request, timeout, options), tolerate=_READ_BY_KEYSTONEAUTH
        )
        if raises and response.status_code >= 400:
            raise keystone_errors.from_response(response, method, url)
        if response.content.startswith(b'"'):  # Octavia answers so at its versioned URL, and keystoneauth would crash
            raise keystone_errors.DiscoveryFailure(f"{url} has no version document")
        return response

    def _with_token(self, path: str, request: Request, timeout: float, options: dict[str, Any]) -> Any:
        """Send a request to a service. If the token is refused, log in again and send the request once more."""
        for _attempt in range(2):
            try:
                # The SDK's own renewal gives up if another thread has just discarded the token.
                response = self._once(path, request, timeout, {**options, "allow_reauth": False})
            except (keystone_errors.CatalogException, keystone_errors.DiscoveryFailure) as error:
                raise ApiError(str(request), str(error), "Check the service's settings in clouds.yaml") from None
            except keystone_errors.ClientException as error:
                raise self.login_error(error) from None
            if response.status_code != 401:
                break
            self._drop_token(response.request.headers.get("X-Auth-Token"))
        return response

    def _once(self, url: str, request: Request, timeout: float, options: dict[str, Any]) -> Any:
        timeouts = (min(timeout, _CONNECT_SECONDS), timeout)
        try:
            return super().request(url, request.method, **{**options, "timeout": timeouts})
        except keystone_errors.ConnectionError as error:
            raise no_answer(options.get("endpoint_override") or request.path, error) from None

    def _drop_token(self, refused: str | None) -> None:
        """Discard a refused token, unless another thread has already replaced it."""
        with self._token_lock:
            access = getattr(self.auth, "auth_ref", None)
            if access and access.auth_token == refused:
                self.invalidate()

    def _below_endpoint(self, url: str) -> str:
        """Return the path and query below the service's endpoint.

        Behind a proxy, the link to a list's next page can name a host that is unreachable or must not get the token.
        """
        parts = urlsplit(url)
        if not parts.netloc:
            return url.lstrip("/")
        path = _UP_TO_VERSION.sub("", parts.path, count=1).lstrip("/")
        return f"{path.removeprefix(f'{self.project}/')}?{parts.query}"
