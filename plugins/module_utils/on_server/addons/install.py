"""Installs addons, one after the other. Each step is a `Release` of model/addons.py as plain data, with more keys.

`digest` is stored in the record after the step, and `secrets` lists the texts to hide in a program's output.
"""

from __future__ import annotations

import json
import re
import time
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

from ..nodes.taints import awaits_controller
from ..waiting import wait_until
from . import objects, sources
from .programs import AddonError, Programs, as_list
from .record import helm_releases, read_record, write_record

_APPLIED_FIRST = ("Namespace", "CustomResourceDefinition")
_WORKLOADS = ("Deployment", "DaemonSet", "StatefulSet")
_SHORT_LIVED = ("Job", "Pod")  # they may be deleted after they have run, which is no reason to run them again
# The programs give no codes, so their output tells which failures pass by themselves.
_WEBHOOK_IS_STARTING = re.compile(r"failed calling webhook|currently unable to handle the request")
_KIND_IS_UNKNOWN = re.compile(r"no matches for kind")
_API_IS_BUSY = re.compile(
    r"connection refused|was refused|connection reset|connection lost|i/o timeout|TLS handshake timeout|: EOF"
    r"|etcdserver: (leader changed|request timed out)"
)
_API_SECONDS, _DOWNLOAD_SECONDS, _KIND_SECONDS = 30, 10, 90


class ControllerFailed(AddonError):
    """A cloud-controller-manager does not work. Its output is a pod's log, which says nothing about this run."""


def retrying(attempt: Callable[[], None], timeout: int, *, kinds_may_appear: bool = False) -> None:
    """Repeat an attempt while its failure is one that passes, for as long as that kind of failure may last."""
    began = time.monotonic()

    def succeeds() -> bool:
        try:
            attempt()
        except ControllerFailed:
            raise
        except AddonError as error:
            if _WEBHOOK_IS_STARTING.search(error.output):
                limit = timeout
            elif _KIND_IS_UNKNOWN.search(error.output):
                limit = _KIND_SECONDS if kinds_may_appear else 0
            elif isinstance(error, sources.DownloadInterrupted):
                limit = _DOWNLOAD_SECONDS
            else:
                limit = _API_SECONDS if _API_IS_BUSY.search(error.output) else 0
            if time.monotonic() - began >= min(limit, timeout):
                raise
            return False
        return True

    wait_until(succeeds, float("inf"))


class Installer:
    """Carries out steps, and keeps the record right even if the run is killed."""

    def __init__(self, programs: Programs) -> None:
        self.programs = programs
        self.secrets: list[str] = []
        self.finished: list[str] = []
        self._record: dict[str, Any] = {}
        self._charts: dict[str, str] = {}

    def start(self, pod_network: str, has_steps: bool) -> None:
        """Read the record, and add the pod network to it. The first step writes it before it changes anything."""

        def attempt() -> None:
            self._record = {**read_record(self.programs), "pod_network": pod_network}
            if not has_steps:
                write_record(self.programs, self._record)

        retrying(attempt, self.programs.timeout)

    def install(self, step: Mapping[str, Any]) -> None:
        self.secrets += step["secrets"]
        install = self._install_chart if step["is_helm_release"] else self._install_manifest
        # An operator that this run has just installed may still be creating its CustomResourceDefinitions.
        retrying(lambda: install(step), self.programs.timeout, kinds_may_appear=bool(self.finished))
        self.finished.append(step["name"])

    def render(self, step: Mapping[str, Any]) -> list[dict[str, Any]]:
        """Return the objects of the step's chart or manifests, with its edits. It writes nothing to the cluster."""
        texts = [sources.manifest_text(source) for source in step["manifests"]]
        if step["chart"]:
            options = ("--include-crds", f"--kube-version={step['kubernetes_version']}")
            texts.append(self._helm_with_chart("template", step, *options))
        found = objects.parse(self.programs, "\n---\n".join(texts))
        self.secrets += objects.secrets_in(found)
        for item in found:  # kubectl ignores the namespace of an object that cannot have one
            metadata = item.setdefault("metadata", {})
            metadata["namespace"] = metadata.get("namespace") or step["namespace"]
        for edit in step["edits"]:
            objects.apply_edit(found, edit)
        return found

    def _apply(self, step: Mapping[str, Any], found: list[dict[str, Any]]) -> None:
        """Apply Namespaces and CustomResourceDefinitions first, because the other objects may need them."""
        manager = f"slipway-{step['name']}"  # one for each addon, so that two addons can share a Namespace
        first = [item for item in found if item["kind"] in _APPLIED_FIRST]
        self.programs.apply(first, manager)
        if definitions := [objects.identity(item) for item in first if item["kind"] != "Namespace"]:
            condition = "--for=condition=Established"
            self.programs.kubectl("wait", condition, self._timeout, "--filename=-", given=as_list(definitions))
        self.programs.apply([item for item in found if item["kind"] not in _APPLIED_FIRST], manager)

    def _install_chart(self, step: Mapping[str, Any]) -> None:
        self._chart(step)  # a failed download leaves the record as it is
        self._record_start(step)
        self._drop_pending_revision(step)
        self._apply(step, step["objects"])
        options = ["--install", "--create-namespace", "--reset-values", self._timeout, *self._helm_4_options]
        self._helm_with_chart("upgrade", step, *options, *(["--wait"] if step["wait"] else []))
        release = self._release(step)
        self._finish(step, version=step["version"] or release["version"], revision=release["revision"])

    def _install_manifest(self, step: Mapping[str, Any]) -> None:
        found = self.render(step)
        names = {(item["kind"], item["metadata"].get("name")) for item in found}
        ours = [item for item in step["objects"] if (item["kind"], item["metadata"]["name"]) not in names]
        self._record_start(step)
        self._apply(step, ours + found)
        workloads = [objects.identity(item) for item in found if item["kind"] in _WORKLOADS]
        if step["wait"] and workloads:
            self.programs.kubectl("rollout", "status", self._timeout, "--filename=-", given=as_list(workloads))
        found += [item for item in ours if item["kind"] != "Namespace"]  # the Namespace may be shared
        lasting = [objects.identity(item) for item in found if item["kind"] not in _SHORT_LIVED]
        self._finish(step, version=step["version"], objects=lasting)

    def _record_start(self, step: Mapping[str, Any]) -> None:
        """Record the addon without a digest, which tells the next run that it is not finished."""
        entry = self._record["addons"].setdefault(step["name"], {})
        entry.update(namespace=step["namespace"], is_helm_release=step["is_helm_release"], digest="")
        write_record(self.programs, self._record)

    def _finish(self, step: Mapping[str, Any], **facts: object) -> None:
        if step["controller_selector"]:
            self._wait_for_controller(step)
        self._record["addons"][step["name"]] = {
            **{key: step[key] for key in ("namespace", "is_helm_release", "digest")},
            **facts,
        }
        write_record(self.programs, self._record)

    def _drop_pending_revision(self, step: Mapping[str, Any]) -> None:
        """Delete Helm's record of a revision that was interrupted, because Helm refuses to work while it exists.

        No object of the addon is deleted. The next revision takes over those that the interrupted one created.
        """
        release = self._release(step)
        if release.get("status", "").startswith("pending"):
            name = f"sh.helm.release.v1.{step['name']}.v{release['revision']}"
            self.programs.kubectl("delete", "secret", name, f"--namespace={step['namespace']}")

    def _wait_for_controller(self, step: Mapping[str, Any]) -> None:
        """Wait until the cloud-controller-manager has initialized every Node. Until then, no ordinary pod starts.

        The addons after it need that. For Nodes that join in a later run, kubernetes_nodes waits.
        """
        waiting: list[str] = []

        def is_done() -> bool:
            nodes = json.loads(self.programs.kubectl("get", "nodes", "-o=json"))["items"]
            waiting[:] = [node["metadata"]["name"] for node in nodes if awaits_controller(node)]
            return not waiting

        if wait_until(is_done, time.monotonic() + self.programs.timeout):
            return
        pods = (f"--namespace={step['namespace']}", f"--selector={step['controller_selector']}")
        try:
            log = self.programs.kubectl("logs", "--tail=10", *pods)
        except AddonError as error:
            log = error.output
        raise ControllerFailed(
            f"after {self.programs.timeout} seconds, it has not initialized the Nodes {', '.join(waiting[:6])}. "
            "Check cloud_controller.credentials, and that the servers can reach the cloud's API.",
            log + self.programs.kubectl("get", "pods", *pods),
        )

    def _release(self, step: Mapping[str, Any]) -> dict[str, Any]:
        found = helm_releases(self.programs, f"--namespace={step['namespace']}", f"--filter=^{step['name']}$")
        return found[0] if found else {}

    def _chart(self, step: Mapping[str, Any]) -> str:
        if step["name"] not in self._charts:
            self._charts[step["name"]] = sources.chart_path(self.programs, step["chart"], step["version"])
        return self._charts[step["name"]]

    def _helm_with_chart(self, command: str, step: Mapping[str, Any], *options: str) -> str:
        options = (f"--namespace={step['namespace']}", "--values=-", *options)
        values = json.dumps(step["values"], ensure_ascii=False)  # Helm reads it as YAML, which has no surrogate pairs
        return self.programs.helm(command, step["name"], self._chart(step), *options, given=values)

    @property
    def _timeout(self) -> str:
        return f"--timeout={self.programs.timeout}s"

    @cached_property
    def _helm_4_options(self) -> list[str]:
        """Helm 4 applies on the server. Without these options, a field that someone has edited makes it fail."""
        is_helm_3 = self.programs.helm("version", "--short").startswith("v3.")
        return [] if is_helm_3 else ["--server-side=true", "--force-conflicts"]
