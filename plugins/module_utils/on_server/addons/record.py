"""Keeps the record of the addons that were installed, and reads what is left of them in the cluster.

The record is a Secret, because its digests are computed from values that may be passwords.
"""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Mapping
from typing import Any

from .programs import AddonError, Programs, as_list

NAMESPACE, NAME = "kube-system", "slipway-addons"
# Without these options, Helm 3 and Helm 4 list different releases.
_EVERY_STATUS = ("--deployed", "--failed", "--pending", "--superseded", "--uninstalling", "--max=0")


def observe(programs: Programs) -> dict[str, Any]:
    """Return the record, Helm's releases, and how many objects of each recorded manifest exist. It writes nothing."""
    record = read_record(programs)
    manifests = {name: entry["objects"] for name, entry in record["addons"].items() if entry.get("objects")}
    return {
        **record,
        "helm_releases": helm_releases(programs, "--all-namespaces"),
        "object_counts": {name: _count_existing(programs, objects) for name, objects in manifests.items()},
    }


def read_record(programs: Programs) -> dict[str, Any]:
    """Return `pod_network`, which is empty before the first run, and the entry of each addon in `addons`."""
    found = programs.kubectl("get", "secret", NAME, f"--namespace={NAMESPACE}", "--ignore-not-found", "-o=json")
    data = json.loads(found or "{}").get("data") or {}
    try:
        return {
            "pod_network": base64.b64decode(data.get("pod_network", "")).decode(),
            "addons": json.loads(base64.b64decode(data.get("addons", "")) or "{}"),
        }
    except ValueError:
        raise AddonError(f"the Secret {NAMESPACE}/{NAME} is damaged. Delete it, and run again.") from None


def write_record(programs: Programs, record: Mapping[str, Any]) -> None:
    texts = {"pod_network": record["pod_network"], "addons": json.dumps(record["addons"], sort_keys=True)}
    data = {name: base64.b64encode(text.encode()).decode() for name, text in texts.items()}
    metadata = {"name": NAME, "namespace": NAMESPACE}
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data}
    programs.apply([secret], "slipway", "--validate=false")


def helm_releases(programs: Programs, *options: str) -> list[dict[str, Any]]:
    """Return the newest revision of each release."""
    releases = []
    for found in json.loads(programs.helm("list", "--output=json", *_EVERY_STATUS, *options)):
        version = re.search(r"-(v?\d+\.\d+.*)", found["chart"])
        releases.append(
            {
                "name": found["name"],
                "namespace": found["namespace"],
                "status": found["status"],
                "revision": int(found["revision"]),
                "version": version[1] if version else "",
            }
        )
    return releases


def _count_existing(programs: Programs, objects: list[dict[str, Any]]) -> int:
    try:
        found = programs.kubectl("get", "--ignore-not-found", "-o=name", "--filename=-", given=as_list(objects))
    except AddonError as error:
        # kubectl gives no code for this. A kind is unknown when its CustomResourceDefinition was deleted.
        unknown = set(re.findall(r'no matches for kind "(\w+)"', error.output))
        rest = [item for item in objects if item["kind"] not in unknown]
        if len(rest) == len(objects):
            raise
        return _count_existing(programs, rest) if rest else 0
    return len(found.splitlines())
