"""Connects to a provider by its name. Only the chosen one's SDK is imported."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace

from ..engine.adapter import Cloud
from ..engine.packages import require_package
from ..engine.runtime import Runtime
from ..model.errors import CloudError
from ..options.connection import Connection


def connect(connection: Connection, cleanup: ExitStack) -> Cloud:
    """Each provider's `connect` gets `ca_cert` as a path."""
    connection = replace(connection, ca_cert=_certificate_file(connection.ca_cert, cleanup))
    return _connector(connection.provider)(connection, Runtime(connection.timeout, cleanup))


def _connector(provider: str) -> Callable[[Connection, Runtime], Cloud]:
    # Ansible ships the files that it finds in import statements, and newer releases do not look inside `match`.
    if provider == "digitalocean":
        require_package("digitalocean", "python-digitalocean", "Provider digitalocean")
        from .digitalocean.provider import connect as connect_digitalocean

        return connect_digitalocean
    if provider == "scaleway":
        require_package("scaleway_core", "scaleway", "Provider scaleway")
        from .scaleway.provider import connect as connect_scaleway

        return connect_scaleway
    require_package("openstack", "openstacksdk", "Provider openstack")
    from .openstack.provider import connect as connect_openstack

    return connect_openstack


def _certificate_file(ca_cert: str | None, cleanup: ExitStack) -> str | None:
    if not ca_cert:
        return None
    if "-----BEGIN" not in ca_cert:
        path = os.path.expanduser(ca_cert)
        if not os.path.exists(path):
            raise CloudError("ca_cert", f"{ca_cert!r} is neither a file nor PEM text", "Check the path")
        return path
    with tempfile.NamedTemporaryFile("w", suffix=".pem", delete=False) as file:
        file.write(ca_cert + "\n")
    cleanup.callback(os.unlink, file.name)
    return file.name
