"""The one family of errors. Each names what it is about, the cause and the remedy."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from .resources import Resource


@dataclass(frozen=True)
class About:
    """A resource as the subject of an error.

    When a write fails, the executor puts the resource's name in front of the error, unless the error is `About` it.
    """

    resource: Resource
    with_id: bool = False

    def __str__(self) -> str:
        return f"{self.resource.label} ({self.resource.id})" if self.with_id else self.resource.label


class CloudError(Exception):
    def __init__(self, subject: str | About, cause: str, remedy: str = "") -> None:
        self.subject, self.cause, self.remedy = str(subject), cause.rstrip(". "), remedy
        self.resource = subject.resource if isinstance(subject, About) else None
        super().__init__(f"{subject}: {self.cause}." + (f" {remedy}." if remedy else ""))


class PrerequisiteMissing(CloudError):
    """An earlier step should have made something. Left unsaid when that step's own refusal explains it."""


class TimedOut(CloudError):
    """The task's deadline passed."""


class Failures(CloudError):
    """Several errors, reported together so that one does not hide another."""

    def __init__(self, errors: Iterable[CloudError]) -> None:
        flat = [single for error in errors for single in (error.errors if isinstance(error, Failures) else [error])]
        self.errors: list[CloudError] = list({str(error): error for error in flat}.values())
        super().__init__(f"{len(self.errors)} problems", "; ".join(map(str, self.errors)))

    def __str__(self) -> str:
        if len(self.errors) == 1:
            return str(self.errors[0])
        return f"{self.subject}:\n" + "\n".join(f"- {error}" for error in self.errors)


def suggest(word: str, known: Iterable[str], list_others: bool = True) -> str:
    """A remedy for a name that matches nothing: the nearest names, or else some that exist."""
    names = sorted(set(known))
    by_lower = {name.lower(): name for name in names}
    near = [by_lower[name] for name in get_close_matches(word.lower(), by_lower, n=3, cutoff=0.6)]
    if near:
        return "The nearest: " + ", ".join(near)
    if not list_others:
        return ""
    if not names:
        return "There is none to choose from"
    return "Choose from " + ", ".join(names[:15]) + (f" and {len(names) - 15} more" if len(names) > 15 else "")


def some(things: Sequence[object], most: int = 6) -> str:
    """The first few for a message, and how many more there are."""
    more = len(things) - most
    return ", ".join(map(str, things[:most])) + (f" and {more} more" if more > 0 else "")
