"""Describes Scaleway for the registry, without importing its SDK."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..descriptor import CredentialOption, Provider, login_at_api_url

if TYPE_CHECKING:
    from ...engine.adapter import Cloud
    from ...engine.runtime import Runtime
    from ...model.capabilities import Capabilities
    from ...options.connection import Connection


def _load_capabilities() -> Capabilities:
    from .capabilities import CAPABILITIES

    return CAPABILITIES


def _connect(connection: Connection, runtime: Runtime) -> Cloud:
    from .provider import connect

    return connect(connection, runtime)


SCALEWAY = Provider(
    name="scaleway",
    sdk_module="scaleway",
    sdk_package="scaleway",
    credential_options=(
        CredentialOption("profile"),
        CredentialOption("access_key", is_secret=True),
        CredentialOption("secret_key", is_secret=True),
        CredentialOption("project_id"),
    ),
    describe_login=login_at_api_url("secret_key"),
    token_patterns={},  # a secret key is a UUID, so it looks like any id
    variable_prefixes=("SCW_",),
    secret_variables=("SCW_SECRET_KEY",),
    default_ssh_user="root",
    load_capabilities=_load_capabilities,
    connect=_connect,
)
