"""The names of a cluster's resources. Names are for people and for DNS. Only marks show ownership."""

from __future__ import annotations

import re

from .marks import digest

# Leaves room in a DNS label for a member's number, and in a 64-character volume name for the volume's own.
_MAX_STEM = 36


def stem(cluster: str, word: str = "") -> str:
    """Return `cluster-word` as a DNS label that no other pair of a cluster and a word has.

    A hash is added where two pairs could give the same label. Examples are the clusters shop.eu and shop-eu, or the
    group eu-workers of shop and the group workers of shop-eu.
    """
    plain = f"{cluster}-{word}" if word else cluster
    if re.fullmatch(r"[a-z][a-z0-9-]*", plain) and "-" not in word and len(plain) <= _MAX_STEM:
        return plain
    label = re.sub(r"[^a-z0-9]+", "-", plain if plain[:1].isalpha() else f"k{plain}")
    return f"{label[: _MAX_STEM - 6].strip('-')}-{digest(f'{cluster}/{word}', 5)}"


def member(cluster: str, group: str, index: int) -> str:
    """Return the name of a group's server, such as shop-workers-2."""
    return f"{stem(cluster, group)}-{index}"


def member_index(name: str) -> int:
    """Return the number at the end of a server's name, or 0 if there is none."""
    number = name.rpartition("-")[2]
    return int(number) if number.isdecimal() else 0


def api_balancer(cluster: str) -> str:
    """Return the name of the load balancer in front of the Kubernetes API."""
    return stem(cluster, "api")


def nat_gateway(cluster: str) -> str:
    """Return the name of a cluster's NAT gateway.

    Where a gateway has no tags, this name is its mark. The hash keeps it apart from the names that people choose.
    """
    return f"{stem(cluster, 'nat')}-{digest(f'{cluster}/gateway')}"
