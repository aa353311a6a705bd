"""Builds the commands that the audit suggests.

They hold no secret, and names in them are quoted so that neither the shell nor Ansible interprets them.
"""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from ..options.cluster_file import PREFIX
from ..options.connection import Connection
from ..options.jinja import is_template
from ..providers import registry

CREDENTIALS_FILE = "credentials.yml"


def teardown(connection: Connection, cluster: str, keep: Sequence[str], with_disks: bool) -> str:
    """Return the command that tears down the cluster. With `with_disks`, it also deletes the data volumes."""
    variables: dict[str, Any] = {
        "provider": connection.provider,
        "region": connection.region,
        "cluster": cluster,
        "confirm": cluster,
        "keep": ",".join(keep),
        "delete_data_volumes": "true" if with_disks else None,
    }
    # Without -i, a fleet in the default inventory would run it in each of its accounts, with each host's variables.
    words = ["ansible-playbook", "slipway.cloud.teardown", "-i", "localhost,"]
    if needs_credentials(connection):
        # Without the file, it could delete a cluster of the same name in the account that the environment chooses.
        words += ["-e", f"@{CREDENTIALS_FILE}"]
    else:
        variables["credentials"] = _account_options(connection)
    for name, value in variables.items():
        if isinstance(value, str) and re.fullmatch(r"[\w.,-]+", value, re.ASCII):
            words += ["-e", f"{PREFIX}{name}={value}"]
        elif value:
            words += ["-e", json.dumps({PREFIX + name: _literal(value)})]
    return shlex.join(words)


def release(connection: Connection, address: str) -> str:
    """Return the command that releases a floating IP."""
    options = {"provider": connection.provider, "region": connection.region, "address": address, "state": "absent"}
    arguments = {name: value for name, value in options.items() if value} | _account_options(connection)
    words = ["ansible", "localhost", "-m", "slipway.cloud.floating_ip"]
    if needs_credentials(connection):
        words += ["-e", f"@{CREDENTIALS_FILE}"]
        arguments |= {name: f"{{{{ {PREFIX}credentials.{name} }}}}" for name in _secret_options(connection)}
    return shlex.join([*words, "-a", json.dumps(arguments)])


def kops_delete(cluster: str) -> str:
    """Return the kops command that shows what kops would delete."""
    return shlex.join(["kops", "delete", "cluster", f"--name={cluster}"])


def needs_credentials(connection: Connection) -> bool:
    """Return whether secrets were given as options. The commands then read them from `CREDENTIALS_FILE`."""
    return bool(_secret_options(connection))


def _secret_options(connection: Connection) -> list[str]:
    names = [option.name for option in registry.CREDENTIAL_OPTIONS if option.is_secret]
    return [name for name in names if getattr(connection, name)]


def _account_options(connection: Connection) -> dict[str, Any]:
    """Return the credential options that were given and are not secret."""
    names = [option.name for option in registry.CREDENTIAL_OPTIONS if not option.is_secret]
    return {name: value for name in names if (value := getattr(connection, name))}


def _literal(value: Any) -> Any:
    """Mark text that looks like a template, so that Ansible does not evaluate it in a JSON extra variable."""
    if isinstance(value, Mapping):
        return {name: _literal(item) for name, item in value.items()}
    return {"__ansible_unsafe": value} if is_template(value) else value
