"""Refuses a pasted cluster file that could expose the job's secrets or files.

A user who answers an AWX survey may be allowed to use the job's credentials, but not to read them. So pasted text must
not send a stored secret to an address of its choice, run a command, or use files outside the project.
"""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from ...module_utils.model.errors import CloudError
from ...module_utils.options import bounded_yaml, values
from ...module_utils.options.cluster_file import PREFIX
from ...module_utils.options.kubernetes import KEY as KUBERNETES
from ...module_utils.options.load_balancers import KEY as LOAD_BALANCERS
from ...module_utils.options.roll_step import SHIPPED_LEAVE_TASKS
from ...module_utils.providers import registry
from ...module_utils.providers.descriptor import Login
from ..variables import PATHS_TO_READ, PATHS_TO_WRITE, provider_of, reported_as, with_changed_paths
from .survey import PASTED

_CREDENTIALS = f"{PREFIX}credentials"
_KUBECONFIG = f"{PREFIX}kubeconfig"
_REGION = f"{PREFIX}region"
_GROUPS = f"{PREFIX}groups"

_KUBECONFIG_FILES = (
    "tokenFile",
    "client-certificate",
    "client-key",
    "certificate-authority",
    "idp-certificate-authority",
)


def checked(file: Mapping[str, Any], pasted_names: Collection[str], project: Path) -> dict[str, Any]:
    """Check the keys that were pasted, and return the file.

    The pasted paths are resolved, so that the modules open exactly the files that were checked here.
    """
    result = {
        name: _with_checked_paths(name, value, project.resolve()) if name in pasted_names else value
        for name, value in file.items()
    }
    if _REGION in pasted_names:
        _check_region(file[_REGION])
    if _CREDENTIALS in pasted_names and isinstance(file[_CREDENTIALS], Mapping):
        has_stored_user_data = _GROUPS not in pasted_names and any(
            key in ("user_data", "user_data_file") and value for key, value in _entries(file.get(_GROUPS))
        )
        provider = provider_of(file)
        # Without a valid provider, the credentials must be safe on every cloud.
        for cloud in [registry.provider_named(provider)] if provider else registry.PROVIDERS:
            login = cloud.describe_login(file[_CREDENTIALS])
            _check_credentials(file[_CREDENTIALS], login, has_stored_user_data)
            for name in (KUBERNETES, LOAD_BALANCERS, f"{PREFIX}backup_password"):
                if login.has_endpoint and name not in pasted_names and file.get(name):
                    raise _error(
                        f"{_CREDENTIALS}.{login.endpoint_option}",
                        f"the variable {name} may hold secrets, and is never sent to a pasted endpoint's servers",
                        f"Paste {name} too, or give {_CREDENTIALS} as a variable of its own",
                    )
    if _KUBECONFIG in pasted_names and not _is_path(_KUBECONFIG, file[_KUBECONFIG]):
        result[_KUBECONFIG] = _checked_kubeconfig(file[_KUBECONFIG])
    return result


def _error(key: str, cause: str, remedy: str) -> CloudError:
    return CloudError(f"{key} in {PASTED}", cause, remedy)


def _check_region(region: Any) -> None:
    """Refuse a region that could change an endpoint.

    openstacksdk puts the region into an auth_url that has {region_name}, and then fills in any braces in the region.
    """
    if isinstance(region, str) and not re.fullmatch(r"[\w .-]*", region.strip()):
        cause = "a pasted region may have only letters, digits, spaces, dots, dashes and underscores"
        raise _error(_REGION, cause, f"Correct it, or give {_REGION} as a variable of its own")


def _check_credentials(credentials: Mapping[str, Any], login: Login, has_stored_user_data: bool) -> None:
    """Refuse pasted credentials that would send a stored secret, or stored user data, to a server of their choice."""
    if login.problem:
        raise _error(f"{_CREDENTIALS}.{login.problem.subject}", login.problem.cause, login.problem.remedy)
    if login.has_endpoint and not login.has_own_secret:
        raise _error(
            f"{_CREDENTIALS}.{login.endpoint_option}",
            "it comes without a secret of its own, and a stored secret is never sent to a pasted endpoint",
            f"Remove it, or also paste {login.secret_options}, or store the endpoint together with the credential",
        )
    if login.has_endpoint and has_stored_user_data:
        raise _error(
            f"{_CREDENTIALS}.{login.endpoint_option}",
            f"the user data of the variable {_GROUPS} may hold secrets, and is never sent to a pasted endpoint",
            f"Paste {_GROUPS} too, or give {_CREDENTIALS} as a variable of its own",
        )
    if "-----BEGIN" in str(credentials.get("ca_cert")) and not login.has_own_secret:
        raise _error(
            f"{_CREDENTIALS}.ca_cert",
            "a pasted CA certificate would decide which server may receive the stored secret",
            "Commit the certificate to the project and give its path, or store it together with the credential",
        )


def _checked_kubeconfig(given: Any) -> Any:
    """Return the kubeconfig if it runs no command and refers to no file.

    Text is returned as parsed data, so that no other parser can read it differently.
    """
    if values.is_empty(given):
        return given
    with reported_as(f"{_KUBECONFIG} in {PASTED}"):
        content = bounded_yaml.load(given) if isinstance(given, str) else given
    if isinstance(given, str) and not isinstance(content, Mapping):
        raise _error(_KUBECONFIG, "it is neither a path nor a kubeconfig's content", "Copy it again")
    remedy = "Embed a token or the certificates' data, or store the kubeconfig as a credential"
    for key, value in _entries(content):
        if values.is_empty(value):
            continue
        if key in _KUBECONFIG_FILES:
            raise _error(_KUBECONFIG, f"it has {key}, and a pasted kubeconfig may not refer to a file", remedy)
        is_oidc = isinstance(value, Mapping) and value.get("name") == "oidc"  # it uses only its own tokens
        if key == "exec" or (key == "auth-provider" and not is_oidc):
            raise _error(_KUBECONFIG, f"it has {key}, and a pasted kubeconfig may not run a plugin", remedy)
    return content


def _with_checked_paths(key: str, value: Any, project: Path) -> Any:
    """Return the value with every path in it resolved. A path outside the project is an error."""
    return with_changed_paths(key, value, partial(_checked, project), partial(_inside, project))


def _checked(project: Path, key: str, value: Any) -> Any:
    if not _is_path(key, value):
        return value
    if key != _KUBECONFIG:
        return _inside(project, key, str(value).strip())
    # The modules read it as several paths that are joined with colons.
    return ":".join(_inside(project, key, part) for part in str(value).strip().split(":") if part) or value


def _is_path(key: str, value: Any) -> bool:
    """Return whether a module would open the value as a path.

    The modules themselves refuse a path that has several lines, or that is neither text nor a whole number.
    """
    if key not in (*PATHS_TO_READ, *PATHS_TO_WRITE) or not isinstance(value, str | int) or isinstance(value, bool):
        return False
    text = str(value).strip()
    if key == "public_key":
        return values.is_path_to_key(text)
    if key in ("ca_cert", "certificate", "private_key") and "-----BEGIN" in text:
        return False
    if key == f"{PREFIX}leave_tasks" and text in SHIPPED_LEAVE_TASKS:
        return False
    if key in (_KUBECONFIG, f"{PREFIX}approved_plan") and text.removeprefix("\ufeff").startswith("{"):
        return False
    return bool(text) and "\n" not in text


def _inside(project: Path, key: str, given: str) -> str:
    """Return the resolved path, or raise an error if it is not inside the project.

    The message does not quote the path, because a secret may have been pasted in its place.
    """
    try:
        path = os.path.realpath(project / os.path.expanduser(given))
    except ValueError:
        raise _error(key, "it is not a valid path", "Correct it") from None
    # Ansible's own modules expand $NAME in a path, and ours drop the spaces at its end.
    # openstacksdk replaces {name} in the path of a certificate with that setting of the stored login.
    if "$" in given or "{" in given or path != path.strip():
        raise _error(key, "a pasted path may neither contain $ or { nor end in a space", "Rename the file")
    if not Path(path).is_relative_to(project) or ".git" in Path(path).relative_to(project).parts:
        raise _error(
            key,
            f"a pasted path must stay inside the project, {project}, and out of its .git folder",
            "Move the file into the project, or give the key as a variable instead of pasting it",
        )
    return path


def _entries(value: Any) -> Iterator[tuple[Any, Any]]:
    """Yield every key with its value, at any depth."""
    if isinstance(value, Mapping):
        yield from value.items()
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from _entries(item)
