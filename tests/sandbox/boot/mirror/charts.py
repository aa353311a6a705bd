"""Packs the lab's own Helm charts, under whichever version is asked for."""

import gzip
import io
import json
import re
import tarfile
from pathlib import Path

SOURCES = Path(__file__).with_name("chart_sources")
# The folders that each chart is made of.
CHARTS = {"flannel": ("pod-network", "flannel"), "cilium": ("pod-network", "cilium"), "hello": ("hello",)}
INDEXED_VERSIONS = ("1.1.0", "1.0.0")


def metadata(name: str, version: str) -> dict[str, str]:
    return {"apiVersion": "v2", "name": name, "version": version.removeprefix("v")}


def pack(name: str, version: str) -> bytes:
    """Return a chart's archive. The bytes are always the same, so that they match the checksum."""
    contents = {"Chart.yaml": json.dumps(metadata(name, version)).encode()}
    for folder in (SOURCES / part for part in CHARTS[name]):
        contents |= {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for path, content in sorted(contents.items()):
            member = tarfile.TarInfo(f"{name}/{path}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return gzip.compress(packed.getvalue(), mtime=0)


def find(file_name: str) -> bytes | None:
    """Return a chart, the manifest `hello`, or the index of a Helm repository with the chart `hello`."""
    if file_name == "index.yaml":
        entries = [{**metadata("hello", version), "urls": [f"hello-{version}.tgz"]} for version in INDEXED_VERSIONS]
        return json.dumps({"apiVersion": "v1", "entries": {"hello": entries}}).encode()
    match = re.fullmatch(r"([a-z]+)-(v?\d[\w.+-]*)\.(tgz|yaml)", file_name)
    if match and match[3] == "tgz" and match[1] in CHARTS:
        return pack(match[1], match[2])
    return (SOURCES / "hello.yaml").read_bytes() if match and match[1] == "hello" else None
