"""Reads the dates and the names of a certificate. Python's standard library has no public function for that."""

from __future__ import annotations

import base64
import calendar
import ipaddress
import re
import time
from dataclasses import dataclass

_PEM = re.compile(r"-----BEGIN CERTIFICATE-----(.*?)-----END", re.DOTALL)
_VERSION, _EXTENSIONS, _UTC_TIME, _DNS_NAME, _ADDRESS = 0xA0, 0xA3, 0x17, 0x82, 0x87  # tags in DER
_ALTERNATIVE_NAMES = bytes((85, 29, 17))  # the object identifier 2.5.29.17


@dataclass(frozen=True)
class Certificate:
    starts: int  # in seconds since 1970
    ends: int
    names: frozenset[str]


def parse(pem: str) -> Certificate | None:
    """Return the first certificate in the text, or None if there is none that can be read."""
    found = _PEM.search(pem)
    if not found:
        return None
    try:
        signed_part = _first(_first(base64.b64decode(found[1])))
        fields = [field for field in _items(signed_part) if field[0] != _VERSION]
        starts, ends = (_seconds(*item) for item in _items(fields[3][1]))
        return Certificate(starts, ends, _names(dict(fields).get(_EXTENSIONS)))
    except (ValueError, IndexError):
        return None


def _items(data: bytes) -> list[tuple[int, bytes]]:
    """Split DER into the tag and the content of each item."""
    items = []
    while data:
        length, start = data[1], 2
        if length > 0x7F:  # the other bits say how many bytes the length has
            start += length & 0x7F
            length = int.from_bytes(data[2:start], "big")
        items.append((data[0], data[start : start + length]))
        data = data[start + length :]
    return items


def _first(data: bytes) -> bytes:
    return _items(data)[0][1]


def _seconds(tag: int, content: bytes) -> int:
    text = content.decode()
    if tag == _UTC_TIME:
        text = ("19" if text >= "50" else "20") + text
    return calendar.timegm(time.strptime(text, "%Y%m%d%H%M%SZ"))


def _names(extensions: bytes | None) -> frozenset[str]:
    for _tag, extension in _items(_first(extensions)) if extensions else ():
        parts = _items(extension)
        if parts[0][1] == _ALTERNATIVE_NAMES:
            return frozenset(
                name.decode() if tag == _DNS_NAME else str(ipaddress.ip_address(name))
                for tag, name in _items(_first(parts[-1][1]))
                if tag in (_DNS_NAME, _ADDRESS)
            )
    return frozenset()
