"""What the modules that clean up are asked for."""

from __future__ import annotations

from dataclasses import dataclass

from . import values
from .sections import key


@dataclass(frozen=True)
class TeardownOptions:
    cluster: str = key(values.cluster_name, "", required=True)
    confirm: str | None = key(values.text)
    keep: tuple[str, ...] = key(values.list_of(values.text), ())
