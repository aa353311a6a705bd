"""Reads the credentials with openstacksdk, and logs in."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import Any

from ...engine.http_client import ApiError, Json, Reply, Request, error_from_reply
from ...model.errors import CloudError
from ...options.connection import Connection
from .session import Session

try:
    import openstack.config
    from keystoneauth1 import exceptions as keystone_errors
    from openstack.exceptions import SDKException
except ImportError:  # the registry reports it
    pass

_LOGIN = Request("POST", "identity/auth/tokens")
_CREDENTIALS = "Give cloud (from clouds.yaml) or auth, or set OS_CLOUD or the OS_* variables"


def cloud_region(connection: Connection) -> Any:
    """Return the SDK's configuration, with its session. This sends no request."""
    try:
        config = _configuration(connection)
        config.get_session()
    except (SDKException, keystone_errors.ClientException, OSError, TypeError) as error:
        raise CloudError("OpenStack credentials", str(error), _CREDENTIALS) from None
    except Exception as error:
        # A YAML error quotes the faulty line, which may hold the password.
        raise CloudError("clouds.yaml", f"it cannot be read ({type(error).__name__})", "Check its syntax") from None
    return config


def log_in(session: Session) -> Any:
    """Log in, and return the SDK's description of the token."""
    try:
        access = session.auth.get_access(session)  # type: ignore[union-attr]
    except keystone_errors.ClientException as error:
        raise login_error(error) from None
    if not access.project_id:
        raise CloudError("OpenStack credentials", "they name no project", "Add project_name or project_id")
    return access


def _configuration(connection: Connection) -> Any:
    """Return the SDK's configuration, from the options, clouds.yaml and the OS_ variables."""
    # Complete credentials in `auth` must not be mixed with those of another account from the environment.
    only_auth = bool(connection.auth and connection.auth.get("auth_url") and not connection.cloud)
    loader = openstack.config.OpenStackConfig(
        load_yaml_config=not only_auth, load_envvars=not only_auth, app_name="slipway", session_constructor=Session
    )
    cloud = connection.cloud
    if not (cloud or only_auth or os.environ.get("OS_CLOUD") or os.environ.get("OS_AUTH_URL")):
        cloud = _only_cloud(loader)
    options = {"auth": connection.auth, "region_name": connection.region, "cacert": connection.ca_cert}
    settings: Json = {name: value for name, value in options.items() if value}

    unchecked = loader.get_one(cloud, validate=False, **settings).config
    if unchecked.get("auth_type") == "password":
        auth = unchecked.get("auth", {})
        if auth.get("application_credential_secret"):
            settings["auth_type"] = "v3applicationcredential"
        elif _can_skip_discovery({**unchecked, **auth}):  # the OS_ variables are not yet under auth
            # v3password needs a domain for each name, even if an id is given too. Without one, use the general plugin.
            with suppress(keystone_errors.OptionError):
                return loader.get_one(cloud, auth_type="v3password", **settings)
    return loader.get_one(cloud, **settings)


def _only_cloud(loader: Any) -> str:
    """Return the name of the only cloud in clouds.yaml."""
    # Any OS_ variable adds the cloud "envvars". It has no credentials here, but the SDK would choose it.
    clouds: list[str] = [name for name in loader.get_cloud_names() if name not in ("envvars", "defaults")]
    if len(clouds) != 1:
        cause = f"clouds.yaml has several clouds: {', '.join(sorted(clouds))}" if clouds else "none were found"
        raise SDKException(cause)
    return clouds[0]


def _can_skip_discovery(login: Json) -> bool:
    """Return whether the plugin v3password fits. It saves the request for Keystone's versions."""
    has_default_domain = login.get("default_domain_id") or login.get("default_domain_name")
    return str(login.get("auth_url")).rstrip("/").endswith("/v3") and not has_default_domain


def login_error(error: Exception) -> ApiError:
    """Return the error for an exception that keystoneauth raised during a login."""
    if not isinstance(error, keystone_errors.HttpError):
        return ApiError("OpenStack credentials", f"the login failed ({type(error).__name__})", "Check auth_url")
    reply = Reply(error.http_status, None, getattr(error.response, "headers", {}))
    if reply.status in (401, 403):
        remedy = "Check the user, the password, the project and their domains"
        return ApiError("OpenStack credentials", f"Keystone refused them (HTTP {reply.status})", remedy)
    return error_from_reply(_LOGIN, reply, "the login failed", "Check auth_url and the keys of auth")
