"""Runs helm and kubectl. Values and manifests go to their standard input, and never into a command line or a file."""

from __future__ import annotations

import base64
import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from typing import Any

from ..waiting import wait_for_lock

_LINES_SHOWN, _CHARACTERS_SHOWN = 15, 3000
_SHORT = 6  # a shorter secret is hidden only where it is a whole word, so that the output stays readable
_HIDDEN = "********"


class AddonError(Exception):
    """A failure whose text is a cause and a remedy. `output` is what a program printed, and may hold secrets."""

    def __init__(self, message: str, output: str = "") -> None:
        super().__init__(message)
        self.output = output


def end_of(output: str, secrets: Iterable[str]) -> str:
    """Return the last lines of a program's output, without the secrets in any of the forms that they take there."""
    forms = set()
    for secret in secrets:
        for part in filter(None, map(str.strip, [secret, *secret.splitlines()])):
            forms |= {part, json.dumps(part)[1:-1], json.dumps(part, ensure_ascii=False)[1:-1]}
        forms.add(base64.b64encode(secret.encode()).decode())
    for form in sorted(filter(None, forms), key=len, reverse=True):
        if len(form) >= _SHORT:
            output = output.replace(form, _HIDDEN)
        elif re.search(r"\w", form):
            output = re.sub(rf"(?<!\w){re.escape(form)}(?!\w)", _HIDDEN, output)
    output = re.sub(r"[A-Za-z0-9+/]{40,}=*", _HIDDEN, output)  # a chart may encode a file that holds a secret
    return "\n".join(output.strip().splitlines()[-_LINES_SHOWN:])[-_CHARACTERS_SHOWN:]


class Programs:
    """This server's helm and kubectl, for one cluster. They keep their caches in `folder`."""

    def __init__(self, kubeconfig: str, folder: str, timeout: int) -> None:
        self.folder, self.timeout = folder, timeout
        self._kubeconfig = kubeconfig
        self._locks: list[int] = []
        self._environment = {
            **os.environ,
            "KUBECONFIG": kubeconfig,
            "KUBECACHEDIR": os.path.join(folder, "kubectl"),
            "HELM_CACHE_HOME": os.path.join(folder, "helm"),
            "HELM_DRIVER": "secret",
            "HELM_DEBUG": "false",
        }

    def lock(self) -> None:
        """Wait until no other run works on this server. The helm of a killed run may still be running.

        The programs inherit the lock, so it is held until the last of them has ended.
        """
        try:
            descriptor = os.open(self._kubeconfig, os.O_RDONLY)
        except OSError as error:
            remedy = "Run this as root on a server of the control plane"
            raise AddonError(f"{self._kubeconfig} cannot be read: {error.strerror}. {remedy}.") from None
        self._locks.append(descriptor)

        if not wait_for_lock(descriptor, self.timeout):
            raise AddonError("another run is still installing addons on this server. Wait until it has ended.")

    def unlock(self) -> None:
        while self._locks:
            os.close(self._locks.pop())

    def helm(self, *arguments: str, given: str = "") -> str:
        return self._run("helm", arguments, given)

    def kubectl(self, *arguments: str, given: str = "") -> str:
        return self._run("kubectl", arguments, given)

    def apply(self, objects: list[dict[str, Any]], manager: str, *options: str) -> None:
        """Create or update the objects. Unlike a client-side apply, this copies no Secret into an annotation.

        The fields that the same `manager` applied earlier are removed if the objects no longer have them.
        """
        options = ("--server-side", "--force-conflicts", f"--field-manager={manager}", "--validate=strict", *options)
        if objects:
            self.kubectl("apply", *options, "--filename=-", given=as_list(objects))

    def _run(self, name: str, arguments: tuple[str, ...], given: str) -> str:
        program = shutil.which(name) or shutil.which(name, path="/usr/local/bin")
        if not program:
            raise AddonError(f"{name} is not installed. Run the role kubernetes_host on this server first.")
        label = f"{name} {arguments[0]}"
        try:
            done = subprocess.run(
                [program, *arguments],
                input=given,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                env=self._environment,
                cwd=self.folder,
                pass_fds=self._locks,
                timeout=2 * self.timeout + 60,  # Helm's own timeout counts for each of its waits
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise AddonError(f"{label} did not end in time. Check that the API answers, and run again.") from None
        if done.returncode:
            raise AddonError(f"{label} failed.", done.stderr or f"exit code {done.returncode}")
        return done.stdout


def as_list(objects: list[dict[str, Any]]) -> str:
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
