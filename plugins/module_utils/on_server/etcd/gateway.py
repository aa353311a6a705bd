"""Sends requests to an etcd member's HTTP gateway, with the client certificate that kubeadm has put on this server."""

from __future__ import annotations

import http.client
import json
import ssl
from collections.abc import Mapping
from typing import Any

from ..kubeadm.programs import ServerError
from ..kubeadm.progress import KUBERNETES_FOLDER

LOCAL = "127.0.0.1"
_PORT = 2379
_CERTIFICATES = KUBERNETES_FOLDER / "pki/etcd"


class EtcdError(ServerError):
    """A member did not answer, or refused the request. The text is only the cause, and not a sentence."""


def connect(address: str = LOCAL, timeout: float = 5) -> http.client.HTTPSConnection:
    """Return a connection to the member at this address. It uses no HTTP proxy."""
    context = ssl.create_default_context(cafile=_CERTIFICATES / "ca.crt")
    context.load_cert_chain(_CERTIFICATES / "healthcheck-client.crt", _CERTIFICATES / "healthcheck-client.key")
    return http.client.HTTPSConnection(address, _PORT, timeout=timeout, context=context)


def call(path: str, body: Mapping[str, Any] | None = None, address: str = LOCAL, timeout: float = 5) -> dict[str, Any]:
    """Send one request, such as cluster/member/list, and return the reply."""
    try:
        connection = connect(address, timeout)
        try:
            connection.request("POST", f"/v3/{path}", json.dumps(body or {}))
            response = connection.getresponse()
            reply: dict[str, Any] = json.load(response)
        finally:
            connection.close()
    except (OSError, http.client.HTTPException, ValueError) as error:
        raise EtcdError(str(getattr(error, "strerror", None) or error)) from None
    if response.status != 200:
        raise EtcdError(str(reply.get("message") or f"HTTP {response.status}"))
    return reply
