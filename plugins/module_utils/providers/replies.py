"""Helpers for reading the replies of every cloud. A field that is absent is treated like a field that is null."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from ..engine.http_client import Json
from ..model.errors import CloudError
from ..model.private_keys import without_pieces_of
from ..model.resources import KeyPair

# Stands for the id of what holds a volume, port or address when the reply says only that it is in use.
# No plan deletes a resource with this id, so planners keep the volume, port or address.
UNKNOWN_HOLDER = "something that the cloud does not name"
NO_BACKENDS_SHOWN = "the cloud does not show its backends"


def require(items: Iterable[Json], fields: Iterable[str], path: str) -> None:
    """Raise an error if an item lacks a field that has no safe default, such as its id or its project."""
    for item in items:
        if missing := [name for name in fields if item.get(name) is None]:
            raise incomplete(path, item, missing[0])


def incomplete(path: str, item: Json, field: str) -> CloudError:
    """Return the error for a listed item that lacks a required field."""
    label = item.get("id") or item.get("name")
    cause = f"the cloud listed {label or 'an item'} without its {field}, so the list cannot be read safely"
    return CloudError(f"GET {path}", cause, "Run again. If this happens again, ask the cloud's support")


def canonical_range(text: str) -> str:
    """Return an address or a range in CIDR form, because some APIs drop the /32 of a single address.

    Any other text is returned unchanged. It then differs from every wanted range, so an update replaces it.
    """
    try:
        return str(ipaddress.ip_network(text, strict=False))
    except ValueError:
        return text


@contextmanager
def hiding_key(key_pair: KeyPair | None) -> Iterator[None]:
    """Remove the private key from an error of the block, because a cloud's refusal may quote the request."""
    try:
        yield
    except CloudError as error:
        if key_pair:
            error.cause = without_pieces_of(key_pair.private_key, error.cause)
            error.args = CloudError(error.subject, error.cause, error.remedy).args
        raise error from None
