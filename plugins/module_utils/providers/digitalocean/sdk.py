"""Everything that touches python-digitalocean: its request method `get_data`, and the classes that the adapters use.

The adapters use a class for each operation that it gets right. They send the rest through `get_data`, for these
reasons:

- `Droplet.create` cannot make a private droplet, and `LoadBalancer` lacks `size_unit`, `network` and `firewall`.
- `Firewall` and `Record` cannot send the updates that we need, and `FloatingIP` calls a deprecated path.
- Most `create` and `load` methods raise a KeyError if a reply lacks an optional field, or replace it with a default.
- The lists of `Manager` end silently at a page that fails.
"""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

from ...engine.http_client import Json, Reply, Request, Response, no_answer

try:
    import digitalocean
    import requests
except ImportError:  # the registry reports it
    pass


class Sdk:
    """Sends requests with one token to one endpoint. It changes nothing outside its own objects."""

    def __init__(self, url: str, token: str, ca_cert: str | None, call: Callable[[Request], Reply]) -> None:
        """`call` sends a request with the client's retries, and comes back to `send` for each attempt."""
        self._url, self._token, self._ca_cert, self._call = url, token, ca_cert, call
        self._session = requests.Session()
        # The SDK logs request bodies, which hold user data. This logger is not registered, so nothing turns it on.
        self._log = logging.Logger("digitalocean", level=logging.CRITICAL + 1)

    def close(self) -> None:
        self._session.close()

    def send(self, request: Request, timeout: float) -> Response:
        """Send the request once through `get_data`, and return the reply, whatever its status."""
        session = _OneRequest(self._session, request.method, timeout, self._ca_cert)
        api = digitalocean.baseapi.BaseAPI(token=self._token, end_point=self._url, _session=session, _log=self._log)
        try:
            if request.method == "GET":  # None keeps the SDK from adding a page size to a request that is no list
                api.get_data(request.path, "GET", {"per_page": None, **request.params})
            else:
                # The SDK sends POST and PATCH without its session, so without ca_cert. It prepares every write in the
                # same way, so it is told PUT, and the session sends the real method.
                api.get_data(request.path, "PUT", request.body)
        except _Replied as replied:
            return replied.response
        except requests.RequestException as error:
            raise no_answer(self._url, error) from None
        raise RuntimeError("python-digitalocean did not use its session. Install the version in requirements.txt")

    def droplet(self, droplet_id: str) -> Any:
        return self._object(digitalocean.Droplet, id=droplet_id)

    def firewall(self, firewall_id: str) -> Any:
        return self._object(digitalocean.Firewall, id=firewall_id)

    def load_balancer(self, balancer_id: str) -> Any:
        return self._object(digitalocean.LoadBalancer, id=balancer_id)

    def record(self, zone: str, record_id: str) -> Any:
        return self._object(digitalocean.Record, domain_name=zone, id=record_id)

    def ssh_key(self, **fields: str) -> Any:
        return self._object(digitalocean.SSHKey, **fields)

    def tag(self, name: str) -> Any:
        return self._object(digitalocean.Tag, name=name)

    def volume(self, volume_id: str) -> Any:
        return self._object(digitalocean.Volume, id=volume_id)

    def vpc(self, vpc_id: str) -> Any:
        return self._object(digitalocean.VPC, id=vpc_id)

    def _object(self, kind: Any, **fields: str) -> Any:
        """Return an object of the SDK whose requests get the client's retries, and raise its ApiError."""
        return kind(token=self._token, end_point=self._url, get_data=self._get_data, **fields)

    def _get_data(self, url: str, type: str = "GET", params: Json | None = None) -> Any:
        path = url.rstrip("/")  # some classes add a slash that the API's description does not have
        request = Request(type, path, params or {}) if type == "GET" else Request(type, path, body=params)
        return self._call(request).body


class _Replied(Exception):
    """Takes a reply out of `get_data`, which would drop its HTTP status and follow its links without any check."""

    def __init__(self, response: Response) -> None:
        super().__init__()
        self.response = response


@dataclass(frozen=True)
class _OneRequest:
    """The session that the SDK gets for one request."""

    session: Any
    method: str
    timeout: float
    ca_cert: str | None

    def _send(self, url: str, **options: Any) -> NoReturn:
        options |= {"timeout": self.timeout, "verify": self.ca_cert or True}
        raise _Replied(self.session.request(self.method, url, **options))

    get = put = delete = _send
