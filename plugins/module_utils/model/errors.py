"""The errors that a module reports to the user, and helpers for their text."""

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
    """An error that reads "subject: cause. Remedy." The subject is what the error is about."""

    def __init__(self, subject: str | About, cause: str, remedy: str = "") -> None:
        self.subject, self.cause, self.remedy = str(subject), cause.rstrip(". "), remedy
        self.resource = subject.resource if isinstance(subject, About) else None
        super().__init__(f"{subject}: {self.cause}." + (f" {remedy}." if remedy else ""))


class PrerequisiteMissing(CloudError):
    """Something that an earlier step creates does not exist. It is not reported if another error explains it."""


class Outage(CloudError):
    """A list cannot be read, but may have been readable earlier. So resources of its kind may well exist."""


class TimedOut(CloudError):
    """The task's deadline passed."""


class RegionMissing(CloudError):
    """No region was given, and the cloud needs one. A connection to `any_region` can list the regions."""

    def __init__(self, cause: str, remedy: str, any_region: str) -> None:
        super().__init__("region", cause, f"{remedy}. {listed_by_cloud_info('regions')}")
        self.any_region = any_region


class UnknownRegion(CloudError):
    def __init__(self, name: str, cause: str, known: Iterable[str]) -> None:
        remedy = f"{suggest(name, known)}. {listed_by_cloud_info('regions')} if you give it no region"
        super().__init__(f"Region {name!r}", cause, remedy)


class Failures(CloudError):
    """Several errors, reported together so that one does not hide another."""

    def __init__(self, errors: Iterable[CloudError]) -> None:
        flat: list[CloudError] = []
        for error in errors:
            flat += error.errors if isinstance(error, Failures) else [error]
        by_message = {str(error): error for error in flat}  # each message is reported once
        self.errors: list[CloudError] = list(by_message.values())
        super().__init__(f"{len(self.errors)} problems", "; ".join(map(str, self.errors)))

    def __str__(self) -> str:
        if len(self.errors) == 1:
            return str(self.errors[0])
        return f"{self.subject}:\n" + "\n".join(f"- {error}" for error in self.errors)


def suggest(word: str, known: Iterable[str], list_others: bool = True) -> str:
    """Return the remedy for an unknown name: the most similar names, or else (with `list_others`) any that exist."""
    names = sorted(set(known))
    by_lower = {name.lower(): name for name in names}
    similar = [by_lower[name] for name in get_close_matches(word.lower(), by_lower, n=3, cutoff=0.6)]
    if similar:
        return "Similar names: " + ", ".join(similar)
    if not list_others:
        return ""
    if not names:
        return "There is none to choose from"
    return "Choose from " + some(names, most=15)


def listed_by_cloud_info(things: str) -> str:
    """Return the sentence that ends the remedy for an unknown name."""
    return f"The module slipway.cloud.cloud_info lists the {things}"


def some(things: Sequence[object], most: int = 6) -> str:
    """Return the first few for a message, such as "a, b and 3 more"."""
    more = len(things) - most
    return ", ".join(map(str, things[:most])) + (f" and {more} more" if more > 0 else "")
