"""Records on a floating IP which group or member it follows.

The record is not a mark, and does not show ownership. It can be on a floating IP that belongs to the user. It is
written as attributes, which every release ignores on a resource that has no mark.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from .marks import Mark, Part, parse_token

_KEYS = frozenset({"follows", "member", "listed"})
_WORD_LENGTH = 100


@dataclass(frozen=True)
class Assignment:
    """A floating IP follows any running member of this group or, with `index`, one member and its successors."""

    cluster: str
    group: str
    index: int = 0
    is_listed: bool = False  # the cluster file named this floating IP of the user by its address

    @property
    def words(self) -> list[str]:
        """The words to store in tags or in a description."""
        values = {"follows": self.group, "member": str(self.index or ""), "listed": "yes" if self.is_listed else ""}
        return Mark(self.cluster, Part.ATTRIBUTES).with_attributes(**values).tokens_within(_WORD_LENGTH)[1:]


def words_of(assignment: Assignment | None) -> list[str]:
    return assignment.words if assignment else []


def is_assignment(word: str) -> bool:
    """Return whether a tag, or a word of a description, is a part of an assignment."""
    parsed = parse_token(word)
    return parsed is not None and parsed.part == Part.ATTRIBUTES and not _KEYS.isdisjoint(parsed.attributes)


def other_words(words: Iterable[str]) -> list[str]:
    """Return the words that are not a part of an assignment."""
    return [word for word in words if not is_assignment(word)]


def read_assignment(words: Iterable[str]) -> Assignment | None:
    """Return the assignment among these words. Those of two clusters give None."""
    parsed = [mark for word in words if is_assignment(word) and (mark := parse_token(word))]
    values = {key: value for mark in parsed for key, value in mark.attributes.items()}
    if len({mark.cluster for mark in parsed}) != 1 or not values.get("follows"):
        return None
    index = values.get("member", "")
    return Assignment(parsed[0].cluster, values["follows"], int(index) if index.isdecimal() else 0, "listed" in values)
