"""Records which load balancers and floating IPs the cluster file created, and decides which of them prune deletes."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import TypeVar

from ..engine.plan import Plan
from ..model.marks import FROM_FILE, Mark
from ..model.resources import Resource, Status

R = TypeVar("R", bound=Resource)


def file_mark(mark: Mark, from_file: bool) -> Mark:
    """Return the mark for a create call. A resource that exists already never gets the attribute."""
    return mark.with_attributes(**{FROM_FILE: "yes"}) if from_file else mark


def is_from_file(resource: Resource) -> bool:
    return resource.mark is not None and FROM_FILE in resource.mark.attributes


def entry_name(resource: Resource) -> str:
    """Return the name that the resource has in the file. The cloud may show another one."""
    return resource.mark.name if resource.mark else resource.name


def entries_to_prune(plan: Plan, resources: Iterable[R], listed: Collection[str], key: str, prune: bool) -> list[R]:
    """Return the resources that the file created and no longer lists under `key`. Without prune, they are kept.

    What was made by hand is never deleted. It is reported only with prune, because only then might the user expect it.
    """
    to_delete = []
    for resource in resources:
        name = entry_name(resource)
        if name in listed:
            continue
        if not is_from_file(resource):
            if prune:
                plan.keep(resource, f"{name} is not in {key}, but the cluster file did not create it")
        elif prune:
            to_delete.append(resource)
        elif resource.status is not Status.DELETING:
            plan.keep(resource, f"{name} is no longer in {key}")
            plan.warn(
                f"The {resource.noun} {name} is no longer in {key}, and is kept. "
                "To delete it, set slipway_prune to true."
            )
    return to_delete
