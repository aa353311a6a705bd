"""Nova's key pairs."""

from __future__ import annotations

from dataclasses import replace

from ...engine.http_client import Json, tolerating
from ...model import marks, names
from ...model.resources import SshKey
from .. import replies
from .base import OpenStackAdapter
from .client import OpenStackClient
from .sdk_calls import listed, nova

_LIST = "compute/os-keypairs"
_VERSION = "2.10"  # the newest that the SDK knows for key pairs


class KeyPairs(OpenStackAdapter[SshKey]):
    """Nova's key pairs. A key pair has only a name, so the name is its mark.

    It belongs to a user and not to a project, so the mark's scope names the project.
    """

    kind = SshKey

    def list_all(self) -> list[SshKey]:
        items = listed(nova(self.client, _VERSION).keypairs, _LIST, "keypairs", "name")
        return [self._model(item) for item in items]

    def create(self, wanted: SshKey) -> SshKey:
        name = replace(wanted.mark, scope=self._scope).as_name if wanted.mark else wanted.name

        def create() -> SshKey:
            nova(self.client, _VERSION).create_keypair(name=name, public_key=wanted.public_key)
            return wanted

        self.client.create_once(create, lambda: next(iter(self.find_by_id(name)), None))
        return replace(wanted, id=name)

    def delete(self, to_delete: SshKey) -> None:
        with tolerating(404):
            nova(self.client, _VERSION).delete_keypair(to_delete.id)

    @property
    def _scope(self) -> str:
        return marks.digest(self.client.project)

    def _model(self, item: Json) -> SshKey:
        mark = marks.read_name(item["name"], self._scope)
        if mark:  # without it, our key would look like one that is no longer in the cluster file
            replies.require([item], ["public_key"], _LIST)
        name = names.stem(mark.cluster) if mark else item["name"]
        public_key = " ".join((item.get("public_key") or "").split()[:2])
        return SshKey(name=name, id=item["name"], mark=mark, public_key=public_key)


def of_another_user(client: OpenStackClient, server: Json) -> str:
    """Return the name of a server's key pair, if the key pair has our mark and another user created the server."""
    name, user = server.get("key_name") or "", server.get("user_id")
    is_marked = marks.read_name(name, marks.digest(client.project)) is not None
    return name if is_marked and user and user != client.compute.get_user_id() else ""
