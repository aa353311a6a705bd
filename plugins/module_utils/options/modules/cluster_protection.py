"""The options of the cluster_protection module."""

from __future__ import annotations

from dataclasses import dataclass

from .. import values
from ..sections import key


@dataclass(frozen=True)
class ProtectionOptions:
    cluster: str = key(values.cluster_name, "", required=True)
    protected: bool = key(values.boolean, False, required=True)
