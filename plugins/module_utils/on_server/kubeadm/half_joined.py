"""Takes the API server of a half-joined control-plane server out of the load balancer.

Such an API server has no working etcd member, so its requests fail. But its port is open, and that is all that a load
balancer checks. It would get a share of all requests, also of those with which kubeadm continues the join.
"""

from __future__ import annotations

import socket
import ssl
import time
from urllib.parse import urlsplit

from ..waiting import wait_until
from . import local_api
from .progress import CA_FILE

_WAIT_SECONDS = 120  # the end of this time is no error, because kubeadm then reports what does not work
_ANSWERS_IN_A_ROW = 10


def stop_broken_api_server() -> None:
    """Stop this server's API server unless it works. `kubeadm join` writes its manifest again."""
    if not local_api.API_SERVER_MANIFEST.exists() or local_api.is_ready():
        return
    own_address = local_api.api_server_address()
    local_api.API_SERVER_MANIFEST.unlink()
    wait_until(lambda: not _is_open(own_address), time.monotonic() + _WAIT_SECONDS)


def wait_for_load_balancer(endpoint: str) -> None:
    """Wait until the API's address leads only to API servers that answer."""
    url = urlsplit(f"//{endpoint}")
    address = (url.hostname or "", url.port or 6443)
    wait_until(
        lambda: all(_answers(address) for _attempt in range(_ANSWERS_IN_A_ROW)), time.monotonic() + _WAIT_SECONDS
    )


def _is_open(address: tuple[str, int]) -> bool:
    try:
        socket.create_connection(address, timeout=5).close()
    except OSError as error:
        return not isinstance(error, ConnectionRefusedError)
    return True


def _answers(address: tuple[str, int]) -> bool:
    try:
        context = ssl.create_default_context(cafile=CA_FILE)
        with socket.create_connection(address, timeout=5) as connection:
            context.wrap_socket(connection, server_hostname=address[0]).close()
    except OSError:
        return False
    return True
