"""Single values as people type them. Each reader returns the clean value or says what is wrong."""

from __future__ import annotations

import base64
import binascii
import ipaddress
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from ..core.errors import suggest

T = TypeVar("T")


class Invalid(Exception):
    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause)
        self.cause, self.remedy = cause, remedy


def is_empty(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def text(value: Any) -> str:
    if isinstance(value, bool | float):
        raise Invalid(f"{value!r} was read as a {'number' if isinstance(value, float) else 'boolean'}", "Quote it")
    if not isinstance(value, str | int):
        raise Invalid(f"it is a {type(value).__name__}, where text is expected", "Give one value")
    return str(value).strip()


def matching(pattern: str, rule: str) -> Callable[[Any], str]:
    def read(value: Any) -> str:
        if not re.fullmatch(pattern, text(value)):
            raise Invalid(f"{value!r} is not allowed here", f"Use {rule}")
        return text(value)

    return read


def integer(least: int, most: int) -> Callable[[Any], int]:
    def read(value: Any) -> int:
        found = re.fullmatch(r"([+-]?[0-9]{1,12})(\.0)?", str(value).strip())
        if not found or not least <= int(found[1]) <= most:
            raise Invalid(f"{value!r} is not a whole number from {least} to {most}", "Give one in that range")
        return int(found[1])

    return read


def boolean(value: Any) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise Invalid(f"{value!r} is neither true nor false", "Give true or false")
    return word in ("true", "yes", "on", "1")


def choice(*names: T, aliases: Mapping[str, T] | None = None) -> Callable[[Any], T]:
    """Case, spaces, dashes and underscores do not matter."""

    def squeezed(word: object) -> str:
        return re.sub(r"[\s_-]", "", str(word).lower())

    meanings = {squeezed(name): name for name in names} | dict(aliases or {})

    def read(value: Any) -> T:
        if squeezed(value) not in meanings:
            raise Invalid(f"{value!r} is not known", suggest(str(value), map(str, names)))
        return meanings[squeezed(value)]

    return read


def list_of(read_item: Callable[[Any], T]) -> Callable[[Any], tuple[T, ...]]:
    """A list, a single value, or text with commas or line breaks."""

    def read(value: Any) -> tuple[T, ...]:
        items = value if isinstance(value, list | tuple) else [value]
        pieces = [piece for item in items for piece in (re.split(r"[,\n]", item) if isinstance(item, str) else [item])]
        return tuple(dict.fromkeys(read_item(piece) for piece in pieces if not is_empty(piece)))

    return read


def address(value: Any) -> str:
    try:
        return str(ipaddress.ip_address(text(value)))
    except ValueError:
        raise Invalid(f"{value!r} is not an IP address", "Write it like 198.51.100.7") from None


def cidr(value: Any) -> str:
    try:
        interface = ipaddress.ip_interface(text(value))
    except ValueError:
        raise Invalid(f"{value!r} is not an address range", "Write it like 10.6.0.0/24") from None
    if interface.ip != interface.network.network_address:
        remedy = f"Write {interface.network} for the range, or {interface.ip} for the one address"
        raise Invalid(f"{value!r} has host bits set", remedy)
    return str(interface.network)


def ipv4_cidr(value: Any) -> str:
    if ":" in cidr(value):
        raise Invalid(f"{value!r} is an IPv6 range", "Give an IPv4 range, like 10.6.0.0/24")
    return cidr(value)


port = integer(1, 65535)


def port_range(value: Any) -> tuple[int, int]:
    first, _dash, last = str(value).replace(":", "-").partition("-")
    ports = port(first), port(last or first)
    if ports[0] > ports[1]:
        raise Invalid(f"the range {value!r} ends before it begins", "Write it like 8000-8100")
    return ports


def dns_name(value: Any) -> str:
    name = text(value).lower().removesuffix(".")
    if len(name) > 253 or not re.fullmatch(r"([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.)+[a-z0-9-]{2,63}", name):
        raise Invalid(f"{value!r} is not a full DNS name", "Write it like api.shop.example.org")
    return name


def file_content(value: Any) -> str:
    """Byte for byte, apart from a byte-order mark."""
    try:
        return Path(text(value)).expanduser().read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Invalid(f"the file {value!r} is not UTF-8 text", "Save it as UTF-8") from None
    except (OSError, ValueError, RuntimeError) as error:
        cause = f"the file {value!r} cannot be read ({getattr(error, 'strerror', None) or error})"
        raise Invalid(cause, "Check the path") from None


def secret_text(value: Any) -> str:
    """Never quoted in a message."""
    if not isinstance(value, str):
        raise Invalid(f"it is a {type(value).__name__}, where text is expected", "Write it as a block, after a |")
    return value


def public_key(value: Any) -> str:
    """The key or a path to it, as type and key without the comment. A wrong value may be secret, so is not quoted."""
    key = secret_text(value).strip()
    if "PRIVATE KEY" not in key and len(key.split()) == 1 and (len(key) < 40 or re.search(r"^[~/.]|\.pub$", key)):
        key = file_content(key).strip()
    if "PRIVATE KEY" in key:
        raise Invalid("it is a private key", "Give the public one, from the .pub file")
    if len(key.splitlines()) > 1:
        raise Invalid("it has several lines", "Give one public key, on one line")
    kind, blob, *_comment = [*key.split(), "", ""]
    try:
        decoded = base64.b64decode(blob, validate=True)
    except (binascii.Error, ValueError):
        decoded = b""
    if not kind or not _is_whole_key(decoded, kind):
        raise Invalid("it is not a whole OpenSSH public key", "Give the line from a .pub file, or that file's path")
    return f"{kind} {blob}"


def _is_whole_key(blob: bytes, kind: str) -> bool:
    """A key is a row of strings, each after its length, of which the first is its type."""
    strings = []
    while blob:
        end = 4 + int.from_bytes(blob[:4], "big")
        if end > len(blob):
            return False
        strings.append(blob[4:end])
        blob = blob[end:]
    return len(strings) > 1 and strings[0] == kind.encode()


cluster_name = matching(
    r"[a-z0-9]([a-z0-9._-]{0,61}[a-z0-9])?",
    "at most 63 lower-case letters, digits, dots, dashes and underscores, with a letter or digit at both ends",
)
short_name = matching(
    r"[a-z]([a-z0-9_-]{0,28}[a-z0-9])?",
    "at most 30 lower-case letters, digits, dashes and underscores, beginning with a letter",
)
resource_name = matching(
    r"[A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?",
    "at most 63 letters, digits, dots, dashes and underscores, with a letter or digit at both ends",
)
user_name = matching(r"[A-Za-z_][A-Za-z0-9._-]{0,31}", "a login name of at most 32 characters")
provider = choice("openstack", "digitalocean", "scaleway")
