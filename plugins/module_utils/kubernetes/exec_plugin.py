"""Runs a kubeconfig's exec plugin. The client library would hide its failures, and would wait for it without a limit.

The plugin's arguments, environment and output can hold secrets, so errors name only its command.
"""

from __future__ import annotations

import base64
import json
import math
import os
import signal
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from ..engine.deadline import Deadline
from ..engine.http_client import Json
from ..model.errors import CloudError
from .kubeconfig import Context
from .parse import objects_at, text_at, value_at

# Long enough for a login in a browser.
MAX_SECONDS = 120.0
_OTHER_CREDENTIALS = ("token", "tokenFile", "client-certificate", "client-certificate-data", "username")
_TRY_IT = "Run kubectl with this kubeconfig to see the plugin's own message, and log in if it asks you to"


@dataclass(frozen=True)
class Credentials:
    user: Json = field(repr=False)  # as a kubeconfig's user section, without exec
    expires_at: float = math.inf  # seconds since the epoch


def credentials(context: Context, deadline: Deadline) -> Credentials:
    """Return the credentials of the context's user. As in kubectl, the plugin runs only if there are no others."""
    user = {key: value for key, value in context.user.items() if key != "exec"}
    if "exec" not in context.user or any(key in user for key in _OTHER_CREDENTIALS):
        return Credentials(user)
    plugin = context.user["exec"]
    try:
        status = value_at(json.loads(_run(plugin, _environment(plugin, context.cluster), deadline)), "status")
    except ValueError:
        status = None
    token, certificate, key = (text_at(status, name) for name in ("token", "clientCertificateData", "clientKeyData"))
    found = {"token": token} if token else {}
    if certificate and key:
        found |= {"client-certificate-data": _base64(certificate), "client-key-data": _base64(key)}
    if not found:
        raise _error(plugin, "did not print an ExecCredential with a token or a client certificate", _TRY_IT)
    try:
        return Credentials(found, datetime.fromisoformat(text_at(status, "expirationTimestamp")).timestamp())
    except ValueError:
        return Credentials(found)


def _environment(plugin: Json, cluster: Json) -> dict[str, str]:
    spec: Json = {"interactive": False}
    if value_at(plugin, "provideClusterInfo"):
        spec["cluster"] = _cluster_info(cluster)
    request = {"apiVersion": text_at(plugin, "apiVersion"), "kind": "ExecCredential", "spec": spec}
    own = {text_at(entry, "name"): text_at(entry, "value") for entry in objects_at(plugin, "env")}
    return {**os.environ, **own, "KUBERNETES_EXEC_INFO": json.dumps(request, default=str)}


def _cluster_info(cluster: Json) -> Json:
    info = {key: value for key, value in cluster.items() if key not in ("extensions", "certificate-authority")}
    if "certificate-authority" in cluster and "certificate-authority-data" not in cluster:
        with open(cluster["certificate-authority"], encoding="utf-8", errors="replace") as file:
            info["certificate-authority-data"] = _base64(file.read())
    for extension in objects_at(cluster, "extensions"):
        if extension.get("name") == "client.authentication.k8s.io/exec":
            info["config"] = extension.get("extension")
    return info


def _run(plugin: Json, environment: dict[str, str], deadline: Deadline) -> bytes:
    """Run the plugin, and return its output."""
    arguments = value_at(plugin, "args") or []
    if not text_at(plugin, "command") or not isinstance(arguments, list):
        raise CloudError("kubeconfig", "its exec plugin needs a command, and a list as args", "Copy it again")
    try:
        # In a process group of its own, so that the programs that it starts can be ended with it.
        process = subprocess.Popen(  # pylint: disable=ansible-bad-function
            [text_at(plugin, "command"), *map(str, arguments)],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    except OSError as error:
        remedy = "Install it on the machine that runs this task, or give a kubeconfig with a token or a certificate"
        raise _error(plugin, f"could not be started ({error.strerror})", remedy) from None
    with process:
        try:
            output = _output(plugin, process, deadline)
        except BaseException:
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
            raise
    if process.returncode:
        raise _error(plugin, f"failed with exit status {process.returncode}", _TRY_IT)
    return output


def _output(plugin: Json, process: subprocess.Popen[bytes], deadline: Deadline) -> bytes:
    seconds = min(MAX_SECONDS, max(deadline.remaining, 1.0))
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        deadline.raise_if_cancelled()
        with suppress(subprocess.TimeoutExpired):
            return process.communicate(timeout=0.2)[0]
    raise _error(plugin, f"did not finish within {seconds:.0f} s, and was stopped", _TRY_IT)


def _error(plugin: Json, cause: str, remedy: str) -> CloudError:
    command = text_at(plugin, "command")
    if not os.path.exists(command):  # it may be a whole command line, with a secret among its arguments
        command = command.partition(" ")[0]
    return CloudError("kubeconfig", f"its exec plugin {command!r} {cause}", remedy)


def _base64(text: str) -> str:
    return base64.b64encode(text.encode()).decode()
