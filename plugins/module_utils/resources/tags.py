"""Sets the user's tags on a resource. Its mark records which ones we set, so that only those are ever removed."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import replace
from typing import TypeVar

from ..engine.plan import Plan
from ..model.capabilities import Capabilities
from ..model.marks import PREFIX, digest
from ..model.resources import Resource

R = TypeVar("R", bound=Resource)
MAX_TAGS = 20


def check_tags(plan: Plan, capabilities: Capabilities, subject: str, tags: Collection[str]) -> None:
    """Refuse tags that the cloud does not allow, or that look like marks."""
    if len(tags) > MAX_TAGS:
        plan.refuse(subject, f"it has {len(tags)} tags", f"Give at most {MAX_TAGS}")
    for tag in tags:
        if tag.lower().startswith((f"{PREFIX}:", f"{PREFIX}-")):
            plan.refuse(subject, f"the tag {tag!r} looks like an ownership tag of this collection", "Choose another")
        elif not re.fullmatch(capabilities.tag_pattern, tag):
            plan.refuse(
                subject,
                f"{capabilities.cloud} does not allow the tag {tag!r}",
                f"Make it match {capabilities.tag_pattern}",
            )


def tagged(resource: R, wanted: Collection[str] | None) -> R:
    """Return the resource with the wanted tags and those that others have set. None leaves the tags as they are."""
    if wanted is None or resource.mark is None:
        return resource
    set_by_us = resource.mark.attributes.get("tags", "").split("-")
    others = {tag for tag in resource.tags if digest(tag, 6) not in set_by_us}
    mark = resource.mark.with_attributes(tags="-".join(sorted(digest(tag, 6) for tag in wanted)))
    return replace(resource, tags=frozenset({*others, *wanted}), mark=mark)
