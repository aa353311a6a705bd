"""Reads and edits the Kubernetes objects of a manifest."""

from __future__ import annotations

import base64
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from .programs import AddonError, Programs


def parse(programs: Programs, text: str) -> list[dict[str, Any]]:
    """Return the objects in YAML text. A server has no YAML library, so kubectl converts it with an empty patch."""
    text = f"---\n{text}"  # if it began with a JSON object, kubectl would read all the rest as JSON too
    rest = programs.kubectl("patch", "--local", "--type=merge", "--patch={}", "-o=json", "--filename=-", given=text)
    objects, position, decoder = [], rest.find("{"), json.JSONDecoder()
    while position >= 0:
        found, end = decoder.raw_decode(rest, position)
        objects.append(found)
        position = rest.find("{", end)
    return objects


def apply_edit(objects: list[dict[str, Any]], edit: Mapping[str, Any]) -> None:
    """Change the workload that the edit names. model/addons.py describes the keys."""
    for workload in objects:
        if workload["kind"] != edit["kind"]:
            continue
        pod = workload["spec"]["template"]
        for container in pod["spec"]["containers"]:
            if container["name"] == edit["container"]:
                _edit_container(container, edit)
                pod["spec"].update(edit["pod"])
                metadata = pod.setdefault("metadata", {})
                metadata["annotations"] = {**(metadata.get("annotations") or {}), **edit["annotations"]}
                return
    raise AddonError(
        f"it has no {edit['kind']} with the container {edit['container']}, so the cluster's settings cannot be added. "
        "Choose another version, or install it as an addon of your own."
    )


def _edit_container(container: dict[str, Any], edit: Mapping[str, Any]) -> None:
    if edit["image"]:
        container["image"] = edit["image"]
    container["args"] = [*(container.get("args") or ()), *edit["args"]]
    others = [variable for variable in container.get("env") or () if variable["name"] not in edit["env"]]
    container["env"] = others + [{"name": name, "value": value} for name, value in edit["env"].items()]


def identity(item: Mapping[str, Any]) -> dict[str, Any]:
    """Return just enough of an object for kubectl to find it."""
    metadata = {name: value for name, value in item["metadata"].items() if name in ("name", "namespace")}
    return {"apiVersion": item["apiVersion"], "kind": item["kind"], "metadata": metadata}


def secrets_in(objects: list[dict[str, Any]]) -> Iterator[str]:
    """Yield the content of the Secrets among the objects."""
    for item in objects:
        for key in ("stringData", "data") if item["kind"] == "Secret" else ():
            content = item.get(key) or {}
            for value in map(str, content.values() if isinstance(content, dict) else [content]):
                yield value
                with suppress(ValueError):
                    yield base64.b64decode(value, validate=True).decode()
