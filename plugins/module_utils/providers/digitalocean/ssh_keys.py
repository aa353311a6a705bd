"""DigitalOcean's SSH keys. They belong to the whole account, and a key's name is its mark."""

from __future__ import annotations

from base64 import b64decode
from contextlib import suppress
from hashlib import md5

from ...engine.adapter import require_mark
from ...engine.http_client import ApiError, Json, tolerating
from ...model import marks, names
from ...model.errors import About, CloudError
from ...model.resources import SshKey
from .. import replies
from .base import DigitalOceanAdapter
from .client import KEYS
from .tags import mark_to_tag


class SshKeys(DigitalOceanAdapter[SshKey]):
    kind = SshKey

    def list_all(self) -> list[SshKey]:
        return [self._key(item) for item in self.client.items(KEYS, "ssh_keys")]

    def create(self, wanted: SshKey) -> SshKey:
        fingerprint = md5(b64decode(wanted.public_key.split()[1]), usedforsecurity=False).digest().hex(":")
        fields = {"name": mark_to_tag(require_mark(wanted), self.region), "public_key": wanted.public_key}

        def create() -> SshKey:
            key = self.client.sdk.ssh_key(**fields)
            with suppress(KeyError, TypeError):  # the reply has no id
                key.create()
            if not key.id:
                raise CloudError(About(wanted), "the cloud accepted it, but its reply holds no id", "Run again")
            return self._key({"id": key.id, **fields})

        def find() -> SshKey | None:
            """Find the key by its fingerprint, because listing keys has a strict rate limit."""
            found = self.client.item(f"{KEYS}/{fingerprint}", "ssh_key")
            return self._key(found) if found else None

        try:
            return self.client.create_once(create, find)
        except ApiError as error:
            # Another cluster has just registered the same key, so use that registration.
            if error.status == 422 and (found := find()):
                return found
            raise

    def delete(self, to_delete: SshKey) -> None:
        with tolerating(404):
            self.client.sdk.ssh_key(id=to_delete.id).destroy()

    def _key(self, item: Json) -> SshKey:
        mark = marks.read([item.get("name") or ""], self.region)
        if mark:  # without it, our key would look like one that is no longer in the cluster file
            replies.require([item], ["public_key"], KEYS)
        return SshKey(
            id=str(item["id"]),
            name=names.stem(mark.cluster) if mark else item.get("name") or "",
            mark=mark,
            public_key=" ".join((item.get("public_key") or "").split()[:2]),
            raw=item,
        )
