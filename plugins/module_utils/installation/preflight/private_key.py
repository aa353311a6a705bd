"""Checks the private key on the control node, as ssh will. No message quotes the file's content."""

from __future__ import annotations

import base64
import os
import re
import shlex
from contextlib import suppress
from pathlib import Path

from ...model.errors import CloudError
from ...options.cluster_file import SshSpec

_KEY = "slipway_ssh.private_key_file"
_LONGEST = 64 * 1024
_OPENSSH_START = b"openssh-key-v1\0"


def private_key_problem(ssh: SshSpec) -> CloudError | None:
    """Return an error if ssh could not use the private key, or if it does not belong to the public key."""
    given = ssh.private_key_file
    if not given:
        return None
    try:
        path = Path(given).expanduser()
        status = path.stat()
        if not path.is_file():
            return CloudError(_KEY, f"{given!r} is not an ordinary file", "Give the path of your private key")
        with path.open("rb") as file:
            content = file.read(_LONGEST)
    except (OSError, ValueError, RuntimeError) as error:
        cause = f"{given!r} cannot be read ({getattr(error, 'strerror', None) or 'it is not a path'})"
        return CloudError(_KEY, cause, "Check the path")
    if b"PRIVATE KEY-----" not in content:
        return CloudError(_KEY, f"{given!r} is not a private key", "Give the file whose name does not end in .pub")
    if status.st_uid == os.getuid() and status.st_mode & 0o077:
        cause = f"other users have access to {given!r}, so ssh refuses to use it"
        return CloudError(_KEY, cause, f"Run: chmod 600 {shlex.quote(str(path))}")
    own = _public_part(content)
    if own and ssh.public_key and own != ssh.public_key.split()[1]:
        cause = f"{given!r} does not belong to slipway_ssh.public_key, which is the key that new servers accept"
        return CloudError(_KEY, cause, "Give both parts of the same key")
    return None


def _public_part(content: bytes) -> str:
    """Return the public key in Base64, or "" if it cannot be found out without a passphrase."""
    found = re.search(rb"-----BEGIN OPENSSH PRIVATE KEY-----(.*?)-----END", content, re.DOTALL)
    with suppress(ValueError):
        return _from_openssh(base64.b64decode(found[1])) if found else _from_pem(content)
    return ""


def _from_openssh(data: bytes) -> str:
    """OpenSSH's own format has the public key in the clear, also if the key has a passphrase."""
    if not data.startswith(_OPENSSH_START):
        return ""
    position = len(_OPENSSH_START)
    for _field in ("cipher", "key derivation", "its options"):
        position += 4 + int.from_bytes(data[position : position + 4], "big")
    position += 4  # the number of keys, which is always 1
    length = int.from_bytes(data[position : position + 4], "big")
    return base64.b64encode(data[position + 4 : position + 4 + length]).decode()


def _from_pem(content: bytes) -> str:
    # Ansible depends on this library. It is slow to import, and only a key in an old format needs it.
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives import serialization

    try:
        public = serialization.load_pem_private_key(content, None).public_key()
    except (TypeError, UnsupportedAlgorithm):  # TypeError means that it has a passphrase
        return ""
    return public.public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH).split()[1].decode()
