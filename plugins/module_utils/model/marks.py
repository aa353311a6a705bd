"""Writes and reads marks. A mark is the ownership tag that says which cluster a cloud resource belongs to.

A mark is written as one or more tokens, such as `slipway:v1:shop:member:group:workers:index:2`. Marks are stored in the
clouds, so every later release must read them; see docs/reference/marks.md.
"""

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
# An attribute of a root disk's mark, written just before we delete its server. Its value is the disk's own id, so
# that a copy of the disk with the same tags is not deleted.
DELETING = "deleting"
# An attribute of a network's mark. It is written before the network's NAT gateway is created, and removed after that
# is deleted.
GATEWAY = "gateway"
FROM_FILE = "file"  # an attribute of a load balancer, a certificate or a floating IP that the cluster file created
TARGETS = "targets"  # an attribute of a load balancer, which records the groups whose members are its backends
_VALUE = r"(?:[a-z0-9-]|_[0-9a-f]{2})*"
_TOKEN = re.compile(rf"{PREFIX}:v([0-9]+):({_VALUE}):([a-z-]+)((?::[a-z-]+:{_VALUE})*)")


class Part(StrEnum):
    """What a resource is in its cluster. The values are stored in the clouds, so they never change."""

    NETWORK = "network"
    SUBNET = "subnet"
    ROUTER = "router"
    VPC = "vpc"
    NAT_GATEWAY = "gateway"
    NAT_GATEWAY_ADDRESS = "gateway-address"
    FIREWALL = "firewall"
    SERVICES = "services"
    PROTECTION = "protection"
    KUBERNETES = "kubernetes"
    MEMBER = "member"
    MEMBER_ADDRESS = "member-address"
    PORT = "port"
    VOLUME = "volume"
    ROOT_DISK = "root"
    SSH_KEY = "key"
    PLACEMENT_GROUP = "placement"
    BALANCER = "balancer"
    BALANCER_ADDRESS = "balancer-address"
    CERTIFICATE = "certificate"
    FLOATING_IP = "address"
    ASSIGNMENT = "assignment"
    DNS_RECORD = "dns"
    API_DNS_RECORD = "api-dns"
    BALANCER_DNS_RECORD = "balancer-dns"
    DNS_ZONE = "dns-zone"
    CREATED_TAG = "tag"
    KEEP = "keep"
    RELEASE = "release"
    ATTRIBUTES = "facts"


def escape(text: str) -> str:
    """Encode any text with the characters that every cloud allows in a tag: a to z, digits, - and _."""
    return re.sub(r"[^a-z0-9-]", lambda found: "".join(f"_{byte:02x}" for byte in found[0].encode()), text)


def unescape(text: str) -> str:
    """Reverse `escape`."""
    return re.sub(rb"_([0-9a-f]{2})", lambda found: bytes([int(found[1], 16)]), text.encode()).decode(errors="replace")


def digest(text: str, length: int = 8) -> str:
    """Return a short hash of the text. It is stored in names and tags, so it must never change."""
    return sha256(text.encode()).hexdigest()[:length]


@dataclass(frozen=True)
class Mark:
    """Says which cluster a resource belongs to, and what it is in that cluster.

    Two marks are equal if they identify the same resource. The scope, attributes and version are not compared.
    """

    cluster: str  # empty outside any cluster
    part: str  # a Part, unless a later release wrote it
    group: str = ""
    index: int = 0
    name: str = ""
    # For a resource that is visible in several regions or projects: the one that it belongs to.
    scope: str = field(default="", compare=False)
    # What we record about the resource, such as fingerprints. Attributes that this release does not know are kept.
    attributes: Mapping[str, str] = field(default_factory=dict, compare=False)
    version: int = field(default=VERSION, compare=False)

    @property
    def token(self) -> str:
        """The mark as one word, without its attributes."""
        values = {key: getattr(self, key) for key in (*_IDENTITY, "scope")}
        return self._head(self.part) + "".join(_pair(key, str(value)) for key, value in values.items() if value)

    @property
    def token_with_attributes(self) -> str:
        """The mark and its attributes as one word, for a resource that can carry only one."""
        return self.token + "".join(_pair(key, value) for key, value in sorted(self.attributes.items()))

    @property
    def tokens(self) -> list[str]:
        """The token, followed by the attributes in as many words as they need. Each word fits in a tag."""
        return self.tokens_within(MAX_LENGTH)

    def tokens_within(self, length: int) -> list[str]:
        """Return `tokens`, with the attributes divided into words of at most this length. No attribute is split."""
        chunks: list[str] = []
        for pair in (_pair(key, value) for key, value in sorted(self.attributes.items())):
            if not chunks or len(chunks[-1]) + len(pair) > length:
                chunks.append(self._head(Part.ATTRIBUTES))
            chunks[-1] += pair
        return [self.token, *chunks]

    @property
    def as_name(self) -> str:
        """The token without colons, for a resource that has only a name to carry its mark."""
        return self.token.replace(":", "__")

    def with_attributes(self, **attributes: str) -> Mark:
        """Return the same mark with these attributes set. An empty value removes an attribute."""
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
    """Return the mark in one word, whatever its part, or None. Keys that are not fields of `Mark` become attributes."""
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
    """Return the mark among a resource's tags or words, with its attributes.

    Return None if there are two different marks, or if the mark has another scope. Neither proves ownership.
    """
    parsed = [mark for mark in map(parse_token, words) if mark]
    identities = [mark for mark in parsed if mark.part != Part.ATTRIBUTES]
    if len(set(identities)) != 1 or identities[0].scope != scope:
        return None
    identity = identities[0]
    attributes: dict[str, str] = {}
    for mark in parsed:
        if mark.cluster == identity.cluster:
            attributes.update(mark.attributes)
    return replace(identity, attributes=attributes)


def read_text(text: str | None, scope: str = "") -> Mark | None:
    """Return the mark among the words of a description."""
    return read((text or "").split(), scope)


def read_name(name: str | None, scope: str = "") -> Mark | None:
    """Return the mark in a name that `Mark.as_name` wrote."""
    return read([(name or "").replace("__", ":")], scope)


def selector(cluster: str) -> str:
    """Return a short tag by which a cloud can filter a list for one cluster. Only a mark proves ownership."""
    return f"{PREFIX}-{digest(f'{cluster}/', 20)}"


def is_selector(tag: str) -> bool:
    return re.fullmatch(rf"{PREFIX}-[0-9a-f]{{20}}", tag) is not None


def plain_tags(tags: Iterable[str]) -> frozenset[str]:
    """Return the tags that are neither part of a mark nor a selector."""
    return frozenset(tag for tag in tags if tag and not is_token(tag) and not is_selector(tag))
