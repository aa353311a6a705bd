"""Lists the cloud providers, and connects to one by its name. Only that provider's SDK is imported.

To add a cloud, write its `descriptor.py` and add it to `PROVIDERS`. tests/unit/providers/test_registry.py then names
the YAML and documentation files that must list it too.

This is the only file in `providers/` that `options/` may import.
"""

from __future__ import annotations

import os
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING

from ..engine.packages import require_package
from ..engine.runtime import Runtime
from ..model.errors import CloudError
from .descriptor import API_URL, CA_CERT, CredentialOption, Provider
from .digitalocean.descriptor import DIGITALOCEAN
from .openstack.descriptor import OPENSTACK
from .scaleway.descriptor import SCALEWAY

if TYPE_CHECKING:
    from ..engine.adapter import Cloud
    from ..options.connection import Connection

PROVIDERS = (OPENSTACK, DIGITALOCEAN, SCALEWAY)


def _all_credential_options() -> tuple[CredentialOption, ...]:
    """Return every provider's options. An option that several providers declare in the same way is listed once."""
    own_options = [option for provider in PROVIDERS for option in provider.credential_options]
    return tuple(dict.fromkeys([CA_CERT, *own_options, API_URL]))


NAMES = tuple(provider.name for provider in PROVIDERS)
NAMES_IN_WORDS = f"{', '.join(NAMES[:-1])} or {NAMES[-1]}"
CREDENTIAL_OPTIONS = _all_credential_options()
VARIABLE_PREFIXES = tuple(prefix for provider in PROVIDERS for prefix in provider.variable_prefixes)
SECRET_VARIABLES = tuple(name for provider in PROVIDERS for name in provider.secret_variables)


def provider_named(name: str) -> Provider:
    """Return the provider that has this name, or raise an error if there is none."""
    for provider in PROVIDERS:
        if provider.name == name:
            return provider
    raise CloudError("provider", f"{name!r} is not known", f"Give {NAMES_IN_WORDS}")


def connect(connection: Connection, cleanup: ExitStack) -> Cloud:
    """Connect to the cloud that `connection` names. The provider's own `connect` always gets `ca_cert` as a path."""
    provider = provider_named(connection.provider)
    connection = replace(connection, ca_cert=_certificate_file(connection.ca_cert, cleanup))  # type: ignore[call-arg]
    require_package(provider.sdk_module, provider.sdk_package, f"Provider {provider.name}")
    return provider.connect(connection, Runtime(connection.timeout, cleanup))


def _certificate_file(ca_cert: str | None, cleanup: ExitStack) -> str | None:
    """Return the path of the CA certificate. PEM text is written to a temporary file, which `cleanup` deletes."""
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
