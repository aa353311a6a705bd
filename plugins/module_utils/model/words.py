"""Helps to write messages that are correct in the singular and in the plural."""

from __future__ import annotations


def count(n: int, word: str, plural: str | None = None) -> str:
    """Returns a number with its noun, such as "1 server" or "2 servers".

    Give `plural` for words that the usual endings do not fit: `count(n, "server is", "servers are")`.
    """
    if n == 1:
        return f"1 {word}"
    return f"{n} {plural or _plural_of(word)}"


def _plural_of(word: str) -> str:
    if word.endswith(("s", "x", "ch", "sh")):
        return f"{word}es"
    if word.endswith("y") and not word.endswith(("ay", "ey", "oy", "uy")):
        return f"{word[:-1]}ies"
    return f"{word}s"
