"""Nova's key pairs."""

from __future__ import annotations

from dataclasses import replace

from ...engine.http_client import Json
from ...model import marks, names
from ...model.resources import SshKey
from .. import replies
from .base import OpenStackAdapter


class KeyPairs(OpenStackAdapter[SshKey]):
    """Nova's key pairs. A key pair has only a name, so the name is its mark.

    It belongs to a user and not to a project, so the mark's scope names the project.
    """

    kind = SshKey

    def list_all(self) -> list[SshKey]:
        items = [item["keypair"] for item in self.client.items("compute/os-keypairs", "keypairs")]
        replies.require(items, ["name"], "compute/os-keypairs")
        return [self._model(item) for item in items]

    def create(self, wanted: SshKey) -> SshKey:
        name = replace(wanted.mark, scope=self._scope).as_name if wanted.mark else wanted.name
        body = {"keypair": {"name": name, "public_key": wanted.public_key}}
        self.client.create("compute/os-keypairs", body, lambda: self.find_by_id(name))
        return replace(wanted, id=name)

    def delete(self, to_delete: SshKey) -> None:
        self.client.delete(f"compute/os-keypairs/{to_delete.id}")

    @property
    def _scope(self) -> str:
        return marks.digest(self.client.project)

    def _model(self, item: Json) -> SshKey:
        mark = marks.read_name(item["name"], self._scope)
        if mark:  # without it, our key would look like one that is no longer in the cluster file
            replies.require([item], ["public_key"], "compute/os-keypairs")
        name = names.stem(mark.cluster) if mark else item["name"]
        public_key = " ".join((item.get("public_key") or "").split()[:2])
        return SshKey(name=name, id=item["name"], mark=mark, public_key=public_key)
