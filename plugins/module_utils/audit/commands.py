"""Commands for people to paste. They hold no secret, and neither the shell nor Ansible interprets a name in them."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Mapping
from typing import Any

from ..options.cluster_file import PREFIX
from ..options.connection import Connection
from ..options.jinja import is_template
from ..providers import registry

CREDENTIALS_FILE = "credentials.yml"


def teardown(connection: Connection, cluster: str, with_disks: bool) -> str:
    variables: dict[str, Any] = {
        "provider": connection.provider,
        "region": connection.region,
        "cluster": cluster,
        "confirm": cluster,
        "delete_data_volumes": "true" if with_disks else None,
    }
    # A fleet in the default inventory would run it once in each of its accounts, and with its own variables.
    words = ["ansible-playbook", "slipway.cloud.teardown", "-i", "localhost,"]
    if needs_credentials(connection):
        # Without them it could act on the environment's account, and on a cluster of the same name there.
        words += ["-e", f"@{CREDENTIALS_FILE}"]
    else:
        variables["credentials"] = _account_options(connection)
    for name, value in variables.items():
        if isinstance(value, str) and re.fullmatch(r"[\w.-]+", value, re.ASCII):
            words += ["-e", f"{PREFIX}{name}={value}"]
        elif value:
            words += ["-e", json.dumps({PREFIX + name: _literal(value)})]
    return shlex.join(words)


def release(connection: Connection, address: str) -> str:
    options = {"provider": connection.provider, "region": connection.region, "address": address, "state": "absent"}
    arguments = {name: value for name, value in options.items() if value} | _account_options(connection)
    words = ["ansible", "localhost", "-m", "slipway.cloud.floating_ip"]
    if needs_credentials(connection):
        words += ["-e", f"@{CREDENTIALS_FILE}"]
        arguments |= {name: f"{{{{ {PREFIX}credentials.{name} }}}}" for name in _secret_options(connection)}
    return shlex.join([*words, "-a", json.dumps(arguments)])


def kops_delete(cluster: str) -> str:
    return shlex.join(["kops", "delete", "cluster", f"--name={cluster}"])


def needs_credentials(connection: Connection) -> bool:
    return bool(_secret_options(connection))


def _secret_options(connection: Connection) -> list[str]:
    names = [option.name for option in registry.CREDENTIAL_OPTIONS if option.is_secret]
    return [name for name in names if getattr(connection, name)]


def _account_options(connection: Connection) -> dict[str, Any]:
    names = [option.name for option in registry.CREDENTIAL_OPTIONS if not option.is_secret]
    return {name: value for name in names if (value := getattr(connection, name))}


def _literal(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _literal(item) for name, item in value.items()}
    return {"__ansible_unsafe": value} if is_template(value) else value
