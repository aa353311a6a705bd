"""Sends requests to the Kubernetes API with the official client's configuration, and with our retries and deadline."""

from __future__ import annotations

import json
import logging
import re
import ssl
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlencode

from ..engine.http_client import ApiError, Client, Json, Reply, Request, Response, Retry, error_from_reply
from ..engine.packages import require_package
from ..engine.paging import ListShifted, Page, read_pages
from ..engine.runtime import Runtime
from ..model.errors import CloudError
from .exec_plugin import credentials
from .kubeconfig import Context, Kubeconfig, check_files, read_context, unusable
from .parse import objects_at, text_at

SUBJECT = "Kubernetes API"
_PAGE_SIZE = 500
_READINESS = "/readyz"  # it answers in plain text
# A firewall that does not allow this machine drops its packets. A short timeout reports that soon.
_CONNECT_SECONDS = 5.0
_RENEW_EARLY_SECONDS = 10.0
_STRICT_CHECKS = range(80, 95)  # OpenSSL's verify codes for what only X509_V_FLAG_X509_STRICT rejects
_REMEDIES = {
    401: "The kubeconfig's token or client certificate has expired, or is another cluster's. Give a current kubeconfig",
    403: "Check the kubeconfig's credentials and their roles",
}


@dataclass(frozen=True)
class _Response:
    status_code: int
    content: bytes
    headers: Mapping[str, str]

    def json(self) -> Any:
        return json.loads(self.content)


class NoAnswer(ApiError):
    """The API server could not be reached, or did not reply. This does not mean that it refused the credentials."""


class KubernetesClient(Client):
    def __init__(self, kubeconfig: Kubeconfig, context_name: str | None, runtime: Runtime) -> None:
        super().__init__(runtime.deadline, runtime.progress, runtime.list_cache)
        self._kubeconfig, self._context_name, self._runtime = kubeconfig, context_name, runtime
        self._api: Any = None
        self._expires_at = 0.0
        self._failure: CloudError | None = None
        self._opening = threading.Lock()

    def open(self) -> Any:
        """Return the library's API client. Log in on the first use, and again when the credentials expire.

        This does not happen earlier, because a cluster file may name a kubeconfig that the installer has yet to write.
        """
        with self._opening:
            if self._failure:  # otherwise each waiting thread would run the failing exec plugin again
                raise self._failure
            if time.time() >= self._expires_at:
                try:
                    self._log_in()
                except CloudError as error:
                    self._failure = error
                    raise
            return self._api

    @cached_property
    def _context(self) -> Context:
        require_package("kubernetes", "kubernetes", "A kubeconfig")
        context = read_context(self._kubeconfig, self._context_name, self._runtime.warnings.append)
        check_files(context)
        return context

    def _log_in(self) -> None:
        found = credentials(self._context, self.deadline)
        # The library writes an embedded client key to a file, which must not outlive the task.
        folder = self._runtime.cleanup.enter_context(TemporaryDirectory())
        self._api = _api_client(self._context.cluster, found.user, folder)
        self._expires_at = found.expires_at - _RENEW_EARLY_SECONDS

    def failing_checks(self) -> tuple[str, ...]:
        """Return the names of the API server's readiness checks that fail."""
        reply = self.call(Request("GET", _READINESS), tolerate=(500,))
        if reply.status == 200:
            return ()
        failing = re.findall(r"\[-\](\S+)", text_at(reply.body, "text"))  # from lines such as "[-]etcd failed"
        return tuple(failing) or ("readyz",)

    def items(self, path: str, **params: Any) -> list[Json]:
        """Return the items of all pages of a list."""

        def fetch(token: str | None) -> Page:
            try:
                body = self.get(path, limit=_PAGE_SIZE, **params, **({"continue": token} if token else {}))
            except ApiError as error:
                if token and error.status == 410:
                    raise ListShifted from None
                raise
            if not isinstance(body, dict) or not ("items" in body or text_at(body, "kind").endswith("List")):
                raise unusable("its server is not a Kubernetes API server", "Check the server of its cluster")
            return Page(objects_at(body, "items"), text_at(body, "metadata", "continue") or None)

        return read_pages(fetch, path, self)

    def send(self, request: Request, timeout: float) -> Response:
        """Send the request through the library's connection pool.

        The library's generated methods are not used, because they differ between releases and retry by themselves.
        """
        api = self.open()
        settings = api.configuration
        import urllib3

        kind = "application/merge-patch+json" if request.method == "PATCH" else "application/json"
        headers = {"Accept": "application/json", "Content-Type": kind, "User-Agent": "slipway"}
        headers |= {item["key"]: item["value"] for item in settings.auth_settings().values() if item["value"]}
        try:
            answer = api.rest_client.pool_manager.request(
                request.method,
                settings.host + request.path + (f"?{urlencode(request.params)}" if request.params else ""),
                body=None if request.body is None else json.dumps(request.body),
                headers=headers,
                timeout=urllib3.Timeout(connect=min(timeout, _CONNECT_SECONDS), read=timeout),
                retries=False,
            )
        except urllib3.exceptions.SSLError as error:
            raise _tls_error(error) from None
        except urllib3.exceptions.LocationValueError:
            raise unusable("its server is malformed", "Check the server of its cluster") from None
        except (urllib3.exceptions.HTTPError, OSError) as error:
            # With TLS 1.3, the refusal of a client certificate arrives only with the first read.
            tls = next((cause for cause in error.args if isinstance(cause, ssl.SSLError)), None)
            raise (_tls_error(error) if tls else _no_answer(error)) from None
        except ValueError:  # its text would quote the header
            raise ApiError("kubeconfig", "its server or its token is malformed", "Copy it again") from None
        content = answer.data
        if request.path == _READINESS:  # the client accepts only a JSON object or list, and this is plain text
            content = json.dumps({"text": content.decode(errors="replace")}).encode()
        return _Response(answer.status, content, answer.headers)

    def explain(self, request: Request, reply: Reply) -> ApiError:
        message = text_at(reply.body, "message") or "no reason given"
        remedy = _REMEDIES.get(reply.status, "")
        return error_from_reply(request, reply, f"the {SUBJECT} said: {message}", remedy, code=_reason(reply.body))


def _reason(status: Any) -> str:
    """Return the most specific reason in a Status object: that of its first cause, or else its own."""
    for cause in objects_at(status, "details", "causes"):
        if reason := text_at(cause, "reason"):
            return reason
    return text_at(status, "reason")


def _api_client(cluster: Json, user: Json, folder: str) -> Any:
    """Return the library's API client for a kubeconfig's cluster and user.

    No error quotes the library's message, which can hold a secret.
    """
    if not re.match("https?://", str(cluster.get("server"))):
        raise unusable("its server is not an https:// address", "Check the server of its cluster")
    # Only some of its releases have type hints.
    client, config = import_module("kubernetes.client"), import_module("kubernetes.config")
    logging.getLogger().addHandler(logging.NullHandler())  # otherwise an auth provider's output would be logged
    content = {
        "current-context": "chosen",
        "contexts": [{"name": "chosen", "context": {"cluster": "chosen", "user": "chosen"}}],
        "clusters": [{"name": "chosen", "cluster": cluster}],
        "users": [{"name": "chosen", "user": user}],
    }
    settings = client.Configuration()
    try:
        config.load_kube_config_from_dict(
            content, client_configuration=settings, persist_config=False, temp_file_path=folder
        )
        return client.ApiClient(settings)
    except Exception as error:
        cause = f"its certificates or credentials could not be loaded ({type(error).__name__})"
        raise unusable(cause, "Check them, or copy the kubeconfig again") from None


def _tls_error(error: Exception) -> ApiError:
    """Return the error for a failed TLS connection. It quotes only OpenSSL's fixed texts, which hold no secret."""
    inner = next((cause for cause in (*error.args, error.__cause__) if isinstance(cause, Exception)), error)
    reason = str(getattr(inner, "reason", None) or "")
    if isinstance(inner, ssl.SSLEOFError | ssl.SSLZeroReturnError | ssl.SSLSyscallError) or "EOF" in reason:
        # A load balancer closes the connection like this while the server behind it restarts.
        return _no_answer(ConnectionResetError())
    if isinstance(inner, ssl.SSLCertVerificationError) or type(inner).__name__ == "CertificateError":
        why = getattr(inner, "verify_message", "") or "it is not valid for the server's name"
        remedy = "Check the kubeconfig's server and its certificate-authority. It may be that of an earlier cluster"
        if getattr(inner, "verify_code", 0) in _STRICT_CHECKS:
            remedy = (
                "Python 3.13 and later check certificates more strictly than kubectl does. "
                "Renew the cluster's certificates with what is missing, or run this task with Python 3.11 or 3.12"
            )
        return ApiError(SUBJECT, f"its TLS certificate was not accepted: {why}", remedy)
    words = reason.lower().replace("_", " ") or type(inner).__name__
    if "ALERT" in reason:
        cause = f"it refused the TLS connection ({words})"
        return ApiError(SUBJECT, cause, "Check the kubeconfig's client certificate, which may have expired")
    remedy = "Check the kubeconfig's server, its certificate-authority, and its client certificate and key"
    return ApiError(SUBJECT, f"no TLS connection could be made ({words})", remedy)


def _no_answer(error: Exception) -> NoAnswer:
    """Return the error for a request without a reply. The exception's text can hold headers, so it is left out."""
    cause = f"no answer ({type(error).__name__})"
    return NoAnswer(SUBJECT, cause, "Check the kubeconfig's server and the network", retry=Retry.CHECK_FIRST)
