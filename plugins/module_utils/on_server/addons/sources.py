"""Brings a chart or a manifest onto this server, and verifies its checksum."""

from __future__ import annotations

import base64
import hashlib
import tempfile
from collections.abc import Mapping
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError

from ansible.module_utils.urls import open_url

from .programs import AddonError, Programs


class DownloadInterrupted(AddonError):
    """A download failed for a reason that may pass."""


def chart_path(programs: Programs, source: Mapping[str, Any], version: str) -> str:
    """Return the path of the chart's folder or archive, in the private temporary folder."""
    folder = Path(tempfile.mkdtemp(dir=programs.folder))
    if source["reference"]:
        options = [f"--destination={folder}"]
        options += [f"--repo={source['repository']}"] if source["repository"] else []
        options += [f"--version={version}"] if version else []
        options += ["--plain-http"] if source["plain_http"] else []
        programs.helm("pull", *options, "--", source["reference"])
        return str(next(folder.iterdir()))
    if source["url"]:
        (folder / "chart.tgz").write_bytes(download(source))
    for name, content in source["files"].items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(base64.b64decode(content))
    return str(folder if (folder / "Chart.yaml").exists() else folder / "chart.tgz")


def manifest_text(source: Mapping[str, Any]) -> str:
    contents = [download(source)] if source["url"] else map(base64.b64decode, source["files"].values())
    return "\n---\n".join(content.decode("utf-8-sig", errors="replace") for content in contents)


def download(source: Mapping[str, Any]) -> bytes:
    """Return the content at the source's URL, if it has the expected checksum."""
    content = _get(source["url"])
    found = hashlib.sha256(content).hexdigest()
    if source["sha256"]:
        is_right, expected = found == source["sha256"], f"it should be {source['sha256']}"
    elif source["checksum_url"]:  # a .sha256 file, or a repository's index
        is_right = found.encode() in _get(source["checksum_url"]).lower()
        expected = f"{_shown(source['checksum_url'])} does not list that"
    else:
        return content
    if not is_right:
        raise AddonError(
            f"the SHA-256 checksum of {_shown(source['url'])} is {found}, but {expected}. The file was not used. "
            "Find out why it has changed, or repair the mirror."
        )
    return content


def _get(url: str) -> bytes:
    try:
        with open_url(url, timeout=30, use_netrc=False, decompress=False) as reply:
            return bytes(reply.read())
    except HTTPError as error:
        kind = DownloadInterrupted if error.code >= 500 or error.code == 429 else AddonError
        remedy = "Check the version, and that the file exists there"
        raise kind(f"{_shown(url)} answered with HTTP status {error.code}. {remedy}.") from None
    except (OSError, HTTPException) as error:
        reason = getattr(error, "reason", error)
        remedy = "Check that this server can reach it, or set slipway_kubernetes.mirror.charts"
        raise DownloadInterrupted(f"{_shown(url)} cannot be downloaded: {reason}. {remedy}.") from None


def _shown(url: str) -> str:
    return url.partition("?")[0]  # the query may hold a token
