"""Marks: the text on a cloud resource that says whose it is. They are stored data; see docs/reference/marks.md."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from hashlib import sha256

VERSION = 1
PREFIX = "slipway"
MAX_LENGTH = 255
_IDENTITY = ("group", "index", "name")
# A fact in a root disk's mark, written just before we delete its server. Its value is the disk's own id, so that a copy
# of the disk with the same tags is not deleted.
DELETING = "deleting"
_VALUE = r"(?:[a-z0-9-]|_[0-9a-f]{2})*"
_TOKEN = re.compile(rf"{PREFIX}:v([0-9]+):({_VALUE}):([a-z-]+)((?::[a-z-]+:{_VALUE})*)")


class Part(StrEnum):
    """What a resource is in its cluster. The values are stored in the clouds, so they never change."""

    NETWORK = "network"
    SUBNET = "subnet"
    ROUTER = "router"
    VPC = "vpc"
    FIREWALL = "firewall"
    PROTECTION = "protection"
    MEMBER = "member"
    MEMBER_ADDRESS = "member-address"
    PORT = "port"
    VOLUME = "volume"
    ROOT_DISK = "root"
    SSH_KEY = "key"
    PLACEMENT_GROUP = "placement"
    BALANCER = "balancer"
    BALANCER_ADDRESS = "balancer-address"
    FLOATING_IP = "address"
    DNS_RECORD = "dns"
    API_DNS_RECORD = "api-dns"
    DNS_ZONE = "dns-zone"
    CREATED_TAG = "tag"
    KEEP = "keep"
    RELEASE = "release"
    ATTRIBUTES = "facts"


def escape(text: str) -> str:
    """Spell any text in the lower-case letters, digits, - and _ that every cloud's tags allow, reversibly."""
    return re.sub(r"[^a-z0-9-]", lambda found: "".join(f"_{byte:02x}" for byte in found[0].encode()), text)


def unescape(text: str) -> str:
    return re.sub(rb"_([0-9a-f]{2})", lambda found: bytes([int(found[1], 16)]), text.encode()).decode(errors="replace")


def digest(text: str, length: int = 8) -> str:
    return sha256(text.encode()).hexdigest()[:length]


@dataclass(frozen=True)
class Mark:
    """Which cluster a resource belongs to and what it is there. Equal marks name the same place."""

    cluster: str  # empty outside any cluster
    part: str  # a Part, unless a later release wrote it
    group: str = ""
    index: int = 0
    name: str = ""
    # For resources that are visible beyond one region or project: the one that they serve.
    scope: str = field(default="", compare=False)
    # What we remember about the resource, such as fingerprints. Unknown facts are kept.
    attributes: Mapping[str, str] = field(default_factory=dict, compare=False)
    version: int = field(default=VERSION, compare=False)

    @property
    def token(self) -> str:
        """The mark without its facts, as one word."""
        values = {key: getattr(self, key) for key in (*_IDENTITY, "scope")}
        return self._head(self.part) + "".join(_pair(key, str(value)) for key, value in values.items() if value)

    @property
    def tokens(self) -> list[str]:
        """The whole mark, as words that each fit a tag."""
        chunks: list[str] = []
        for pair in (_pair(key, value) for key, value in sorted(self.attributes.items())):
            if not chunks or len(chunks[-1]) + len(pair) > MAX_LENGTH:
                chunks.append(self._head(Part.ATTRIBUTES))
            chunks[-1] += pair
        return [self.token, *chunks]

    @property
    def as_name(self) -> str:
        """The token for a resource that has only a name, where colons are not allowed."""
        return self.token.replace(":", "__")

    def with_attributes(self, **attributes: str) -> Mark:
        """The same mark with these facts set; an empty value removes one."""
        return replace(
            self, attributes={key: value for key, value in {**self.attributes, **attributes}.items() if value}
        )

    def _head(self, part: str) -> str:
        return f"{PREFIX}:v{self.version}:{escape(self.cluster)}:{part}"


def _pair(key: str, value: str) -> str:
    return f":{key}:{escape(value)}"


def is_token(word: str) -> bool:
    return _TOKEN.fullmatch(word) is not None


def parse_token(word: str) -> Mark | None:
    """One word as a mark, whatever its part; fields that are not the identity become facts."""
    found = _TOKEN.fullmatch(word)
    if not found:
        return None
    pieces = found[4].split(":")[1:]
    values = {key: unescape(value) for key, value in zip(pieces[::2], pieces[1::2], strict=True)}
    index = values.pop("index", "")
    return Mark(
        cluster=unescape(found[2]),
        part=found[3],
        group=values.pop("group", ""),
        index=int(index) if index.isdecimal() else 0,
        name=values.pop("name", ""),
        scope=values.pop("scope", ""),
        attributes=values,
        version=int(found[1]),
    )


def read(words: Iterable[str], scope: str = "") -> Mark | None:
    """The mark among a resource's tags or words. Two different marks prove nothing, nor does another scope's."""
    parsed = [mark for mark in map(parse_token, words) if mark]
    marks = [mark for mark in parsed if mark.part != Part.ATTRIBUTES]
    if len(set(marks)) != 1 or marks[0].scope != scope:
        return None
    attributes = {
        key: value for mark in parsed if mark.cluster == marks[0].cluster for key, value in mark.attributes.items()
    }
    return replace(marks[0], attributes=attributes)


def read_text(text: str | None, scope: str = "") -> Mark | None:
    return read((text or "").split(), scope)


def read_name(name: str | None, scope: str = "") -> Mark | None:
    return read([(name or "").replace("__", ":")], scope)


def selector(cluster: str) -> str:
    """A short tag for the cloud to filter or select by. It narrows a list; only a mark proves ownership."""
    return f"{PREFIX}-{digest(f'{cluster}/', 20)}"


def is_selector(tag: str) -> bool:
    return re.fullmatch(rf"{PREFIX}-[0-9a-f]{{20}}", tag) is not None


def plain_tags(tags: Iterable[str]) -> frozenset[str]:
    """The tags that are not part of a mark."""
    return frozenset(tag for tag in tags if tag and not is_token(tag) and not is_selector(tag))
