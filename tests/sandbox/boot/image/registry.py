"""Writes container images in the layout from which docker-registry serves them."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tests.sandbox.boot.image.cache import run, scratch
from tests.sandbox.boot.image.downloads import sha256

STORAGE = "srv/registry/docker/registry/v2"
MEDIA_TYPE = "application/vnd.oci.image."


def layer(root: Path) -> Path:
    """Return a layer with the contents of a folder. It is not compressed, which saves each server processor time."""
    archive = scratch() / "layer.tar"
    run("tar", "-cf", archive, "--mtime=@0", "--sort=name", "--owner=0", "--group=0", "-C", root, ".")
    return archive


def json_file(content: object) -> Path:
    file = scratch() / "content.json"
    file.write_text(json.dumps(content))
    return file


def link(folder: Path, digest: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "link").write_text(digest)


def store(output: Path, repository: str, file: Path, kind: str) -> dict[str, Any]:
    """Store a file for one repository, and return its descriptor."""
    digest = sha256(file)
    data = output / STORAGE / "blobs/sha256" / digest[:2] / digest / "data"
    if not data.exists():
        data.parent.mkdir(parents=True)
        data.hardlink_to(file)
    link(output / STORAGE / "repositories" / repository / "_layers/sha256" / digest, f"sha256:{digest}")
    return {"mediaType": MEDIA_TYPE + kind, "digest": f"sha256:{digest}", "size": file.stat().st_size}


def publish(output: Path, name: str, entrypoint: Sequence[str], *layers: Path) -> None:
    repository, tag = name.split(":")
    stored = [store(output, repository, file, "layer.v1.tar") for file in layers]
    configuration = {
        "architecture": "amd64",
        "os": "linux",
        "config": {"Entrypoint": entrypoint, "Env": ["PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"]},
        "rootfs": {"type": "layers", "diff_ids": [descriptor["digest"] for descriptor in stored]},
    }
    manifest = {
        "schemaVersion": 2,
        "mediaType": MEDIA_TYPE + "manifest.v1+json",
        "config": store(output, repository, json_file(configuration), "config.v1+json"),
        "layers": stored,
    }
    digest = store(output, repository, json_file(manifest), "manifest.v1+json")["digest"]
    manifests = output / STORAGE / "repositories" / repository / "_manifests"
    link(manifests / "revisions" / digest.replace(":", "/"), digest)
    link(manifests / "tags" / tag / "current", digest)
