"""The official client's configuration and connections, under the retries and the deadline of every other request."""

from __future__ import annotations

import json
import logging
import os
import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias
from urllib.parse import urlencode

from ..core.cloud import Task
from ..core.errors import CloudError
from ..core.http import ApiError, Client, Json, Reply, Request, Response, no_answer, refusal
from ..core.packages import require_package
from ..core.paging import ListShifted, Page, read_pages

Kubeconfig: TypeAlias = "str | Mapping[str, Any]"  # a path, or the content as text or as data

SUBJECT = "Kubernetes API"
_PAGE_SIZE = 500
_READINESS = "/readyz"  # it answers in plain text
# A firewall that does not admit this machine drops packets, and a reader should not wait minutes to learn that.
_CONNECT_SECONDS = 5.0


@dataclass(frozen=True)
class _Response:
    status_code: int
    content: bytes
    headers: Mapping[str, str]

    def json(self) -> Any:
        return json.loads(self.content)


class KubernetesClient(Client):
    def __init__(self, kubeconfig: Kubeconfig, task: Task) -> None:
        super().__init__(task.deadline, task.progress, task.readings)
        self._kubeconfig, self._cleanup = kubeconfig, task.cleanup
        self._api: Any = None
        self._opening = threading.Lock()

    def open(self) -> Any:
        """Not before the first use: a cluster file may name a kubeconfig that the installer has yet to write."""
        with self._opening:
            if self._api is None:
                require_package("kubernetes", "kubernetes", "A kubeconfig")
                # The library writes an embedded client key to a file, which must not outlive the task.
                self._api = _api_client(self._kubeconfig, self._cleanup.enter_context(TemporaryDirectory()))
        return self._api

    def failing_checks(self) -> tuple[str, ...]:
        reply = self.call(Request("GET", _READINESS), tolerate=(500,))
        return () if reply.status == 200 else tuple(re.findall(r"\[-\](\S+)", reply.body)) or ("readyz",)

    def items(self, path: str, **params: Any) -> list[Json]:
        def fetch(token: str | None) -> Page:
            try:
                body = self.get(path, limit=_PAGE_SIZE, **params, **({"continue": token} if token else {}))
            except ApiError as error:
                if token and error.status == 410:
                    raise ListShifted from None
                raise
            return Page(body.get("items") or [], body.get("metadata", {}).get("continue") or None)

        return read_pages(fetch, path)

    def send(self, request: Request, timeout: float) -> Response:
        """On the client's own connections: its generated calls differ between releases, and retry by themselves."""
        settings = self.open().configuration
        import urllib3

        kind = "application/merge-patch+json" if request.method == "PATCH" else "application/json"
        headers = {"Accept": "application/json", "Content-Type": kind, "User-Agent": "slipway"}
        headers |= {one["key"]: one["value"] for one in settings.auth_settings().values() if one["value"]}
        try:
            answer = self._api.rest_client.pool_manager.request(
                request.method,
                settings.host + request.path + (f"?{urlencode(request.params)}" if request.params else ""),
                body=None if request.body is None else json.dumps(request.body),
                headers=headers,
                timeout=urllib3.Timeout(connect=min(timeout, _CONNECT_SECONDS), read=timeout),
                retries=False,
            )
        except urllib3.exceptions.SSLError as error:
            if re.search("CERTIFICATE|PEM|KEY_VALUES|No such file", str(error), re.IGNORECASE):
                raise ApiError(SUBJECT, "a TLS certificate was not accepted", "Check the kubeconfig") from None
            # A balancer closes the connection like this while the server behind it restarts.
            raise no_answer(SUBJECT, ConnectionResetError()) from None
        except (urllib3.exceptions.HTTPError, OSError) as error:
            raise no_answer(SUBJECT, error) from None
        except ValueError:  # its text would quote the header
            raise ApiError("kubeconfig", "its server or its token is malformed", "Copy it again") from None
        content = (
            json.dumps(answer.data.decode(errors="replace")).encode() if request.path == _READINESS else answer.data
        )
        return _Response(answer.status, content, answer.headers)

    def explain(self, request: Request, reply: Reply) -> ApiError:
        body = reply.body if isinstance(reply.body, dict) else {}
        remedy = "Check the kubeconfig's credentials and their roles" if reply.status in (401, 403) else ""
        return refusal(request, reply, f"the {SUBJECT} said: {body.get('message', 'no reason given')}", remedy)


def _api_client(kubeconfig: Kubeconfig, folder: str) -> Any:
    """No error quotes the value or the library's words: what is taken for a path may be mangled content."""
    import yaml

    # Only some of its releases have type hints.
    client, config = import_module("kubernetes.client"), import_module("kubernetes.config")
    is_path = isinstance(kubeconfig, str) and "\n" not in kubeconfig.strip() and kubeconfig.lstrip()[:1] != "{"
    path = os.path.expanduser(str(kubeconfig).strip()) if is_path else ""
    if is_path and not os.path.isfile(path):
        raise CloudError("kubeconfig", "it is neither an existing file nor a kubeconfig's content", "Check the path")
    logging.getLogger().addHandler(logging.NullHandler())  # or a credential plugin's output would be logged
    settings = client.Configuration()
    try:
        if is_path:
            config.load_kube_config(path, client_configuration=settings, persist_config=False, temp_file_path=folder)
        else:
            content = yaml.safe_load(kubeconfig) if isinstance(kubeconfig, str) else json.loads(json.dumps(kubeconfig))
            config.load_kube_config_from_dict(
                content, client_configuration=settings, persist_config=False, temp_file_path=folder
            )
        if not re.match("https?://", settings.host) or settings.host == "http://localhost":  # the library's default
            raise ValueError
        return client.ApiClient(settings)
    except Exception as error:
        remedy = "Check its syntax, its current-context, its server and the files that it names"
        raise CloudError("kubeconfig", f"it cannot be used ({type(error).__name__})", remedy) from None
