"""Brings Nodes to their labels and taints through kubectl, and waits until they are Ready."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from .readiness import failure_message, is_ready
from .settings import WantedNode, change_line, planned, settings

_PAUSE_SECONDS = 1
# An API server that has just started may refuse requests for a moment. A longer series of errors will not end.
_ERROR_SECONDS = 60


class NodesFailed(Exception):
    """The message is for the user."""


class _RequestFailed(Exception):
    pass


class NodeSync:
    """One run of kubernetes_nodes. `kubectl` takes arguments and input, and returns rc, stdout and stderr."""

    def __init__(self, kubectl: Callable[[list[str], Any], tuple[int, str, str]], check_mode: bool) -> None:
        self._kubectl, self._check_mode = kubectl, check_mode
        self.lines: list[str] = []
        self.diff: list[dict[str, str]] = []

    def run(self, wanted: Sequence[WantedNode], wait: bool, timeout: int) -> None:
        """Change each Node as soon as it exists, because a taint may be what keeps it from becoming Ready."""
        started = last_answer = time.monotonic()
        while True:
            try:
                nodes = self._update(wanted)
            except _RequestFailed as error:
                if time.monotonic() > min(started + timeout, last_answer + _ERROR_SECONDS):
                    remedy = "Check that the API server runs and that this server can reach its address"
                    raise NodesFailed(f"kubectl failed: {error}. {remedy}.") from None
            else:
                last_answer = time.monotonic()
                done = {name for name, node in nodes.items() if is_ready(node) or not wait}
                pending = [want.name for want in wanted if want.name not in done]
                if self._check_mode or not pending:
                    return
                if last_answer > started + timeout:
                    raise NodesFailed(failure_message(pending, nodes, self._pods(), timeout))
            time.sleep(_PAUSE_SECONDS)

    def _update(self, wanted: Sequence[WantedNode]) -> dict[str, Any]:
        """Change the Nodes that exist, and return all Nodes by name."""
        nodes = {node["metadata"]["name"]: node for node in self._request("get", "/api/v1/nodes")["items"]}
        for want in wanted:
            before = nodes.get(want.name)
            if before is None and not self._check_mode:
                continue
            before = before or {"metadata": {"name": want.name}, "spec": {}}
            after = planned(before, want)
            if after == before:
                continue
            if not self._check_mode:
                # The object has its resourceVersion, so this fails if someone else has changed the Node meanwhile.
                self._request("replace", f"/api/v1/nodes/{want.name}", {**after, "apiVersion": "v1", "kind": "Node"})
            self.lines.append(change_line(before, after))
            texts = ["".join(f"{item}\n" for item in settings(node)) for node in (before, after)]
            self.diff.append(
                {"before_header": want.name, "after_header": want.name, "before": texts[0], "after": texts[1]}
            )
        return nodes

    def _pods(self) -> Any:
        with suppress(_RequestFailed):  # the message about the Nodes is useful without them
            return self._request("get", "/api/v1/pods")["items"]
        return []

    def _request(self, verb: str, path: str, body: Any = None) -> Any:
        # With --raw, kubectl makes one request and does not first read the list of all APIs.
        arguments = [verb, "--raw", path, *(["--filename", "-"] if body else [])]
        code, output, errors = self._kubectl(arguments, json.dumps(body) if body else None)
        if code:
            raise _RequestFailed(" ".join(errors.split())[-500:].rstrip("."))
        try:
            return json.loads(output)
        except ValueError:
            raise _RequestFailed("the answer is not JSON") from None
