"""Logs in to Keystone, or takes the token of an earlier task of the same run."""

from __future__ import annotations

import copy
import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...engine.http_client import ApiError, Json, Reply, Request, Retry, error_from_reply
from ...model.errors import CloudError
from ...options.connection import Connection
from .. import token_cache
from . import credentials
from .credentials import SUBJECT
from .session import Session

with suppress(ImportError):  # the registry reports it
    from keystoneauth1 import exceptions as keystone_errors

_LOGIN = Request("POST", "identity/auth/tokens")
_SCOPE_KEYS = ("project_id", "project_name", "domain_id", "domain_name", "trust_id", "system_scope")
_NEW_PASSCODE = "Run again with a new one-time code"


def cloud_region(connection: Connection) -> Any:
    """Return the SDK's configuration, with a session that shares its token. This sends no request."""
    config = credentials.read(connection)
    plugin = config.get_session().auth
    plugin.get_auth_ref = _SharedLogin(plugin, config.config, connection.auth or {}).get_auth_ref
    return config


def log_in(session: Session) -> Any:
    """Log in, and return the SDK's description of the token."""
    access = session.auth.get_access(session)  # type: ignore[union-attr]
    if not access.project_id:
        raise CloudError(SUBJECT, "they name no project", "Add project_name or project_id")
    return access


class _SharedLogin:
    """Replaces the method that the SDK's plugin calls when its token is missing, about to expire or refused."""

    def __init__(self, plugin: Any, settings: Json, option: Json) -> None:
        self._plugin, self._log_in = plugin, plugin.get_auth_ref
        self._auth, self._identity = settings["auth"], _identity(settings)
        self._option = option  # the option `auth`, before the SDK merged it with other sources
        self._previous_token = ""

    def get_auth_ref(self, session: Session) -> Any:
        holder = copy.copy(self._plugin)  # it converts a token to text and back, unseen by the other threads
        with token_cache.locked_entry(self._identity, session.client.deadline) as entry:
            holder.set_auth_state(entry.read())
            if not self._is_usable(holder.auth_ref):
                try:
                    holder.auth_ref = self._log_in(session)
                except keystone_errors.ClientException as error:
                    raise login_error(error, self._auth) from None
                entry.write(holder.get_auth_state())
        _check_project(holder.auth_ref, self._option)
        self._previous_token = holder.auth_ref.auth_token
        return holder.auth_ref

    def _is_usable(self, access: Any) -> bool:
        if access is None or access.auth_token == self._previous_token:
            return False
        return not access.will_expire_soon(self._plugin.MIN_TOKEN_LIFE_SECONDS)


def _check_project(access: Any, option: Json) -> None:
    """Refuse a token for another project than `auth` names. The SDK prefers an OS_ variable, and an id to a name."""
    by_id = option.get("project_id") or option.get("tenant_id")
    key, given = (
        ("project_id", by_id) if by_id else ("project_name", option.get("project_name") or option.get("tenant_name"))
    )
    if given and access.project_id and str(given).casefold() != str(getattr(access, key)).casefold():
        cause = f"auth names the project {given!r}, but the login is for {access.project_name!r} ({access.project_id})"
        remedy = (
            "Remove the project from auth, or from the OS_ variables and clouds.yaml, or give the whole login in auth"
        )
        raise CloudError(SUBJECT, cause, remedy)


def _identity(settings: Json) -> str:
    """Return all that decides which Keystone gives the token, and to whom. Tasks share a token only if it is equal.

    The SDK's own id for a cache is missing for some plugins, and leaves out the certificates.
    """
    login = {name: settings.get(name) for name in ("auth_type", "auth", "verify", "insecure")}
    # The content counts, because each task writes a ca_cert that is PEM text to a file of its own.
    files = {name: _digest_of_file(settings[name]) for name in ("cacert", "cert") if settings.get(name)}
    variables = {
        name: value for name, value in os.environ.items() if name.lower().endswith("_proxy") or name == "KRB5CCNAME"
    }
    return json.dumps([login, files, variables], sort_keys=True, default=str)


def _digest_of_file(path: str) -> str:
    try:
        return hashlib.sha256(Path(path).expanduser().read_bytes()).hexdigest()
    except OSError:  # a CA can be a directory
        return os.path.abspath(path)


def login_error(error: Exception, auth: Mapping[str, Any] | None = None) -> ApiError:
    """Return the error for an exception that keystoneauth raised during a login with the keys in `auth`."""
    auth = auth or {}
    if isinstance(error, keystone_errors.MissingAuthMethods):
        rules = " or ".join(" with ".join(sorted(rule)) for rule in error.required_auth_methods)
        cause = f"Keystone accepted only {' and '.join(error.methods)}, and requires {rules} (HTTP 401)"
        remedy = "Add passcode to auth or set OS_PASSCODE, or use an application credential"
        return ApiError(SUBJECT, cause, _NEW_PASSCODE if auth.get("passcode") else remedy)
    if not isinstance(error, keystone_errors.HttpError):
        if isinstance(error, keystone_errors.DiscoveryFailure):  # its text can quote any server's reply
            return ApiError(SUBJECT, "no version of Keystone that fits them was found at auth_url", "Check auth_url")
        return ApiError(SUBJECT, f"the login failed: {_masked(str(error), auth)}", "Check auth_url and auth_type")

    reply = Reply(error.http_status, None, getattr(error.response, "headers", {}))
    reason = _masked(_reason(error), auth)
    failure = error_from_reply(_LOGIN, reply, f"the login failed: {reason}", "Check auth_url and the keys of auth")
    if failure.retry is not Retry.NEVER:
        return failure
    # It has no status, so that a caller cannot take the 404 of a login for that of a resource.
    return ApiError(SUBJECT, f"Keystone refused them: {reason} (HTTP {reply.status})", _remedy(reply.status, auth))


def _reason(error: Any) -> str:
    """Return the message of the reply, without what keystoneauth adds to it."""
    return " ".join(str(error.message).partition(" (HTTP ")[0].split()).rstrip(".")


def _remedy(status: int, auth: Mapping[str, Any]) -> str:
    if auth.get("application_credential_secret"):
        if scope := [name for name in _SCOPE_KEYS if auth.get(name)]:
            return f"An application credential has its own project. Remove {scope[0]}, or unset OS_{scope[0].upper()}"
        return "Check the application credential's id and secret, and whether it has expired"
    if auth.get("token"):
        return "Check the project, or get a new token if this one has expired"
    if status not in (401, 403):
        return "Check auth_url and the keys of auth"
    remedy = "Check the user, the password, the project and their domains"
    return f"{_NEW_PASSCODE}. {remedy} too" if auth.get("passcode") else remedy


def _masked(text: str, auth: Mapping[str, Any]) -> str:
    """Return the text without the login's secrets. Keystone quotes a value that has the wrong type or is unknown."""
    for secret in _secrets(auth):
        text = text.replace(secret, "********")
    return text


def _secrets(auth: Mapping[str, Any]) -> Iterator[str]:
    for name, value in auth.items():
        if value and name.endswith(("password", "secret", "token", "code")):
            yield str(value)
