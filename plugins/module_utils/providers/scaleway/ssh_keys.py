"""The SSH keys of a Scaleway project. A key's name is its mark.

Every server of the project accepts these keys from its next boot. So our servers get their key from a tag, and a key of
ours is here only while a gateway's SSH bastion copies it.
"""

from __future__ import annotations

from dataclasses import replace

from ...engine.http_client import ApiError, Json, tolerating
from ...model import marks, names
from ...model.errors import CloudError
from ...model.resources import SshKey
from .. import replies
from .base import ScalewayAdapter

_REMEDY = "The SSH bastion of the NAT gateway needs them. Give the API key the permission set SSHKeysFullAccess"


class SshKeys(ScalewayAdapter[SshKey]):
    kind = SshKey

    def list_all(self) -> list[SshKey]:
        """Only a gateway gets a key, so the keys are not read while no network's mark records a gateway."""
        return self.in_project() if self.is_any_gateway_recorded() else []

    def in_project(self) -> list[SshKey]:
        """Return the project's keys. An API key that may not read them has created none."""
        with tolerating(403):
            return [self._key(item) for item in self._read()]
        return []

    def search(self, term: str) -> list[SshKey]:
        """Return the keys that are enabled."""
        try:
            return [self._key(item) for item in self._read() if not item.get("disabled")]
        except ApiError as error:
            if error.status != 403:
                raise
            raise CloudError("The project's SSH keys", f"they cannot be listed ({error.cause})", _REMEDY) from None

    def create(self, wanted: SshKey) -> SshKey:
        """Create the key, unless an interrupted run has left it."""
        name = replace(wanted.mark, scope=self.client.location.region).token if wanted.mark else wanted.name

        def create() -> SshKey:
            item = self.client.iam.create_ssh_key(
                name=name, public_key=wanted.public_key, project_id=self.client.project
            )
            replies.require([item], ["id"], "SSH keys")
            return self._key(item)

        def find() -> SshKey | None:
            found = [key for key in self.in_project() if key.mark == wanted.mark]
            return next((key for key in found if key.public_key == wanted.public_key), None)

        return find() or self.client.create_once(create, find)

    def delete(self, to_delete: SshKey) -> None:
        with tolerating(404):
            self.client.iam.delete_ssh_key(ssh_key_id=to_delete.id)

    def _read(self) -> list[Json]:
        return self.client.own_items(self.client.iam.list_ssh_keys, "ssh_keys")

    def _key(self, item: Json) -> SshKey:
        mark = marks.read([item.get("name") or ""], self.client.location.region)
        return SshKey(
            id=item["id"],
            name=names.stem(mark.cluster) if mark else item.get("name") or "",
            mark=mark,
            public_key=" ".join((item.get("public_key") or "").split()[:2]),
        )
