"""Removes private keys from text that people will see."""

from __future__ import annotations

import re

MASK = "********"
# A block without its last line counts too, because an error message may quote only the start of a value.
_PEM_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*PRIVATE KEY-----|\Z)", re.DOTALL)
_SHORTEST_PIECE = 12
_ENCODED_DATA = 60  # no word or id is this long


def without_private_keys(text: str) -> str:
    """Return the text with each private key in PEM form masked."""
    return _PEM_KEY.sub(MASK, text)


def without_pieces_of(key: str, text: str) -> str:
    """Return the text with this PEM key masked, even if it is cut into pieces or encoded again."""
    body = "".join(key.split())

    def masked(found: re.Match[str]) -> str:
        word = found[0]
        starts = range(len(word) - _SHORTEST_PIECE + 1)
        is_secret = len(word) >= _ENCODED_DATA or any(word[at : at + _SHORTEST_PIECE] in body for at in starts)
        return MASK if is_secret else word

    return re.sub(rf"[A-Za-z0-9+/=]{{{_SHORTEST_PIECE},}}", masked, without_private_keys(text))
