"""Reads and replaces the server in a kubeconfig that kubeadm has written. A server has no YAML library."""

from __future__ import annotations

import re
from pathlib import Path
from urllib.parse import SplitResult, urlsplit


def server_of(path: Path) -> SplitResult:
    """Return the URL of the API server. Its parts are empty if the file names none."""
    found = re.search(r"(?m)^ *server: *(\S+)", path.read_text(encoding="utf-8"))
    return urlsplit(found[1] if found else "")


def with_server(kubeconfig: str, url: str) -> str:
    return re.sub(r"(?m)^( *server: ).*", rf"\g<1>{url}", kubeconfig)
