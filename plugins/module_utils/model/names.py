"""The names of a cluster's resources. They are for people and DNS; ownership is in the marks."""

from __future__ import annotations

import re

from .marks import digest

# Leaves room in a DNS label for a member's number, and in a 64-character volume name for the volume's own.
_MAX_STEM = 36


def stem(cluster: str, word: str = "") -> str:
    """`cluster-word` as a DNS label that no other pair shares.

    A digest is added where the plain spelling could be another pair's: shop.eu and shop-eu, or
    shop with eu-workers and shop-eu with workers.
    """
    plain = f"{cluster}-{word}" if word else cluster
    if re.fullmatch(r"[a-z][a-z0-9-]*", plain) and "-" not in word and len(plain) <= _MAX_STEM:
        return plain
    label = re.sub(r"[^a-z0-9]+", "-", plain if plain[:1].isalpha() else f"k{plain}")
    return f"{label[: _MAX_STEM - 6].strip('-')}-{digest(f'{cluster}/{word}', 5)}"


def member(cluster: str, group: str, index: int) -> str:
    return f"{stem(cluster, group)}-{index}"


def member_index(name: str) -> int:
    """The number in a member's name, or 0."""
    number = name.rpartition("-")[2]
    return int(number) if number.isdecimal() else 0


def api_balancer(cluster: str) -> str:
    return stem(cluster, "api")
