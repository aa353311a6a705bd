"""Barbican's secrets, each with a certificate and its key in the PKCS#12 form that Octavia reads.

The name of a secret is its mark. It names the region, because several regions can share one Barbican. A secret gets
no expiry date: Barbican hides an expired one, and Octavia could then no longer change the load balancer.
"""

from __future__ import annotations

import base64
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ...engine.adapter import require_mark
from ...engine.http_client import Json, tolerating
from ...model import marks
from ...model.errors import CloudError
from ...model.marks import Part
from ...model.resources import Certificate, KeyPair
from .. import replies
from .base import OpenStackAdapter
from .client import OpenStackClient
from .fields import item_of
from .service_markers import MarkedServiceAdapter

with suppress(ImportError):  # openstacksdk needs it too, and the registry reports that
    from cryptography import x509
    from cryptography.hazmat.primitives import serialization
    from cryptography.hazmat.primitives.serialization import pkcs12

_PATH = "key-manager/secrets"
_PAGE_SIZE = 100  # Barbican's default is 10


def secret_id(reference: str) -> str:
    """Return the id at the end of a secret's URL. The rest of the URL differs between endpoints."""
    return reference.rstrip("/").rpartition("/")[2]


def secret_url(client: OpenStackClient, certificate_id: str) -> str:
    return f"{str(client.key_manager.get_endpoint()).rstrip('/')}/secrets/{certificate_id}"


class Certificates(MarkedServiceAdapter[Certificate]):
    kind = Certificate
    service = "key-manager"
    remedy = (
        "Ask the cloud's operator for the use of Barbican, which may need the role creator. Or use protocol: tcp, and "
        "let the targets end TLS"
    )

    def read_marked(self) -> list[Certificate]:
        items = self.runtime.list_cache.get(_PATH, lambda: self.client.items(_PATH, "secrets", limit=_PAGE_SIZE))
        return [certificate for certificate in map(self._model, items) if certificate.mark]

    def search(self, term: str) -> list[Certificate]:
        """Raise an error if Barbican cannot be used. The list does not show that before the first certificate."""
        with self.needed_by("An https listener"):
            self.client.get(_PATH, limit=1)
        return []

    def create(self, wanted: Certificate) -> Certificate:
        if wanted.key_pair is None:
            raise ValueError(f"{wanted.label} has no key")
        mark = require_mark(wanted)
        name = replace(mark, scope=self.client.region).token_with_attributes
        payload = base64.b64encode(_bundle(wanted.key_pair)).decode()

        def create() -> Json:
            content = {"payload_content_type": "application/octet-stream", "payload_content_encoding": "base64"}
            return item_of(self.client.key_manager.create_secret(name=name, payload=payload, **content))

        def find() -> Json | None:
            return next((found.raw for found in self.read_marked() if found.mark == wanted.mark), None)

        # A refusal may quote the request, which has the key inside the payload.
        with self.adding(mark.cluster), replies.hiding_key(replace(wanted.key_pair, private_key=payload)):
            made = self.client.create_once(create, find)
            replies.require([{"secret_ref": made.get("secret_ref")}], ("secret_ref",), _PATH)
            certificate = replace(wanted, id=secret_id(made["secret_ref"]), key_pair=None)
            self.created[certificate.id] = mark.cluster
        return certificate

    def delete(self, to_delete: Certificate) -> None:
        with self.deleting(to_delete), tolerating(404):
            self.client.key_manager.delete_secret(to_delete.id)

    def _model(self, item: Json) -> Certificate:
        mark = marks.read([item.get("name") or ""], self.client.region)
        mark = mark if mark and mark.part == Part.CERTIFICATE else None
        return Certificate(id=secret_id(item["secret_ref"]), name=mark.name if mark else "", mark=mark, raw=item)


class WithoutBarbican(OpenStackAdapter[Certificate]):
    """Stands in for `Certificates` in a region that has no Barbican."""

    kind = Certificate

    def list_all(self) -> list[Certificate]:
        return []

    def search(self, term: str) -> list[Certificate]:
        cause = "it needs Barbican to store its certificate, and this region has no Barbican"
        raise CloudError("An https listener", cause, "Use protocol: tcp, and let the targets end TLS")


def _bundle(key_pair: KeyPair) -> bytes:
    leaf, *issuers = (x509.load_pem_x509_certificate(text.encode()) for text in key_pair.chain)
    key: Any = serialization.load_pem_private_key(key_pair.private_key.encode(), password=None)
    # Octavia cannot read a bundle that has a password. Barbican encrypts what it stores.
    return pkcs12.serialize_key_and_certificates(None, key, leaf, issuers, serialization.NoEncryption())
